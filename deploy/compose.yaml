# HQ, its broker and its database. docs/deployment.md has the steps.
name: panthoot

x-service: &service
  restart: unless-stopped
  logging: {driver: local}  # which rotates, unlike the default

services:
  hq:
    <<: *service
    build: {context: .., dockerfile: deploy/hq.Dockerfile}
    environment:
      PANTHOOT_BROKER: mqtts://broker:8883
      PANTHOOT_DATABASE: postgresql://panthoot:${DATABASE_PASSWORD:?write it into deploy/.env}@database/panthoot
      PANTHOOT_ALERT_URLS: ${ALERT_URLS:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [hq:/var/lib/panthoot]
    depends_on:
      database: {condition: service_healthy}

  broker:
    <<: *service
    image: eclipse-mosquitto:2.0
    user: "1000"  # HQ's, which alone may read the keys
    command: [mosquitto, -c, /var/lib/panthoot/data/broker/mosquitto.conf]
    ports: ["8883:8883"]
    volumes:
      - {type: volume, source: hq, target: /var/lib/panthoot/data/broker, read_only: true, volume: {subpath: data/broker}}

  database:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: panthoot
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?write it into deploy/.env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, panthoot]
      interval: 5s
      start_period: 1m

volumes:
  hq:
  database:
