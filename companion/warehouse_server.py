"""The warehouse's MCP server, for chapter 05. It speaks on stdin and stdout and opens no port."""

from mcp.server.mcpserver import MCPServer

from companion.shop import NotFound, Shop

server = MCPServer("warehouse", log_level="CRITICAL")
shop = Shop()


# With an output schema, a client's first call spends seconds importing a validator.
@server.tool(structured_output=False)
def stock_level(sku: str) -> str:
    """Count how many of a product are on the shelves. Get the sku, such as MUG, from search."""
    try:
        product = shop.product(sku)
    except NotFound as error:
        return str(error)
    return f"{product.name}: {product.in_stock} in stock"


@server.tool(structured_output=False)
def search(text: str) -> str:
    """Get the skus of the products whose names contain the text. Give one word, such as kettle."""
    return ", ".join(product.sku for product in shop.search(text)) or "No product matches."


if __name__ == "__main__":
    server.run("stdio")
