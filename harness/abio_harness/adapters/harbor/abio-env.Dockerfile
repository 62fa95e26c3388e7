# The image of each task's lab and verifier. Build it in a clone of abio-env.
FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir "/source[mcp]" && abio warm
