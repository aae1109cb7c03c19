FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends graphite-carbon python3-pika \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
COPY carbon.conf storage-schemas.conf /etc/carbon/
COPY start /usr/local/bin/start-carbon
ENV AMQP_HOST=rabbitmq AMQP_PORT=5672 AMQP_VHOST=/ AMQP_USER=guest AMQP_PASSWORD=guest \
    AMQP_EXCHANGE=graphite AMQP_METRIC_NAME_IN_BODY=False AMQP_VERBOSE=False AMQP_SPEC=
USER _graphite
ENTRYPOINT ["start-carbon"]
