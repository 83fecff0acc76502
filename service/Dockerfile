FROM python:3.13-slim
WORKDIR /app
COPY pyproject.toml ./
COPY desk desk
RUN pip install --no-cache-dir . && useradd desk && install -d -o desk /data
COPY policy.toml ./
USER desk
ENV DESK_DATABASE=sqlite+aiosqlite:////data/desk.db
VOLUME /data
EXPOSE 8000
# Inside a container, loopback is out of reach. Publish the port to 127.0.0.1 or to your proxy.
CMD ["desk", "--host", "0.0.0.0"]
