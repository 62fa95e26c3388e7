FROM {{ image }}
COPY . /tests
