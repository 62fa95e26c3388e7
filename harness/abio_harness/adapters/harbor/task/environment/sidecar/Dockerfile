FROM {{ image }}
COPY run /lab/run
CMD ["python", "-m", "abio_harness.adapters.harbor.lab", "serve", "/lab/run", "{{ position }}"]
