# Put POSTGRES_PASSWORD=... in .env, with letters and digits only. `docker compose logs parley` shows the sign-in link.
services:
  parley:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 90s
    ports: ["127.0.0.1:7700:7700"]
    environment:
      PARLEY_DATABASE: postgres://parley:${POSTGRES_PASSWORD:?set it in .env}@postgres/parley?sslmode=disable
    configs: [{source: parley, target: /etc/parley/parley.yaml}]
    volumes: ["data:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U parley
      interval: 2s
      retries: 30

configs:
  parley:
    content: |
      listen: 0.0.0.0:7700
      public_url: http://localhost:7700
      data_dir: /data
      database: "$${PARLEY_DATABASE}"

volumes:
  data:
  postgres:
