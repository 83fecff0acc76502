"""The clone playground, against what its scripted models were sent."""

import asyncio
import re
from itertools import product

from companion import explore_clone
from companion.chapters.ch04_clone import widget
from companion.checking.kit import Provider


def test_the_playground_finds_who_each_change_reaches():
    playground = explore_clone()

    def changed(**values):
        for name, value in values.items():
            playground.controls[name].value = value
        verdict = "The last line of code changed these agents: (.*)"
        return re.search(verdict, playground.panel.text)[1]

    everyone = "Manager, Clerk and Trainee"
    assert changed() == everyone
    assert changed(tools="[*clerk.tools]") == "Manager"
    assert changed(change="manager.tools[0].is_enabled = False") == everyone
    assert changed(tools="[copy.copy(t) for t in clerk.tools]") == "Manager"
    assert changed(change="clerk.tools.clear()") == "Clerk and Trainee"
    assert changed(change="manager.model_settings.temperature = 0.9") == everyone
    assert changed(model="'gpt-4.1'") == everyone
    assert changed(clerk_settings="") == "Manager"


def test_with_every_setting_the_playground_names_the_agents_whose_requests_changed(monkeypatch):
    providers = []

    def provider(*steps):
        providers.append(Provider(*steps))
        return providers[-1]

    def received(provider):
        (call,) = provider.model.calls
        names = [tool.name for tool in call.tools] + [each.tool_name for each in call.handoffs]
        return names, call.model_settings.to_json_dict()

    async def every_setting():
        for values in product(*(options for _, options in widget._CHOICES.values())):
            providers.clear()
            _, note, table, _ = await widget._view(
                **dict(zip(widget._CHOICES, values, strict=True))
            )
            sent = [received(each) for each in providers]
            for row, before, after in zip(table.rows, sent[:3], sent[3:], strict=True):
                name, shown_before, shown_after = row
                assert (name in str(note)) == (before != after), values
                shown_after = shown_after if before != after else shown_before
                for shown, (tools, settings) in [(shown_before, before), (shown_after, after)]:
                    assert f"tools: {', '.join(tools) or 'none'}\n" in shown, values
                    for key, value in settings.items():
                        assert (f"{key}=" in shown) == (value is not None), values

    monkeypatch.setattr(widget, "Provider", provider)
    asyncio.run(every_setting())
