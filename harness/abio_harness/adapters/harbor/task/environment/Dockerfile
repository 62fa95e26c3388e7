FROM python:3.12-slim
RUN pip install --no-cache-dir numpy scipy
# The rest of this folder holds the seed.
COPY lab /usr/local/bin/lab
ENV ABIO_URL=http://lab:{{ port }}/mcp ABIO_TOKEN=none
WORKDIR /work
