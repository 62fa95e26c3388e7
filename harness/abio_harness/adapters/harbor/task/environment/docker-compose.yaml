services:
  main:
    depends_on:
      lab:
        condition: service_healthy
  lab:
    build: ./sidecar
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', {{ port }}))"]
      interval: 2s
      retries: 150
