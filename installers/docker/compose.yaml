# tempa-server with PostgreSQL, for a proxy on this host that ends HTTPS.
# Its settings go in a .env beside this file: see docs/install.md.
name: tempa

services:
  server:
    build:
      context: ../..
      dockerfile: installers/docker/Dockerfile
    env_file: .env
    environment:
      TEMPA_PUBLIC_URL: ${TEMPA_PUBLIC_URL:?set it in .env, such as https://tempa.example.com}
      TEMPA_BEHIND_HTTPS_PROXY: "true"
      TEMPA_DATABASE_URL: postgres://tempa@database/tempa?sslmode=disable # It never leaves this host
      # Apart from the address, so that it needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, such as from openssl rand -hex 24}
    ports:
      - 127.0.0.1:7420:7420 # Plain HTTP, so only for the proxy
    volumes:
      - secret:/var/lib/tempa-server # The database is of no use without it
    networks: [default, database]
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s # Requests get 20 seconds to finish
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  database:
    image: postgres:18
    environment:
      POSTGRES_USER: tempa
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, such as from openssl rand -hex 24}
    volumes:
      - database:/var/lib/postgresql
    networks: [database]
    healthcheck:
      # Over TCP, since the first start answers on the socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tempa]
      interval: 5s
      retries: 12
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  database:
  secret:
