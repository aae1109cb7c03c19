FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends rabbitmq-server \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
# A boot is mostly the search for some 1,000 modules and their loading. So drop
# the plugins that no scenario uses, strip the rest, and list them in one place.
COPY prepare /usr/local/sbin/prepare-rabbitmq
RUN prepare-rabbitmq
# Debian's wrappers in /usr/sbin would send the log to a file. Schedulers are not
# bound to cores, which the nodes of a cluster share. As in the official image,
# guest may log in from another container.
ENV PATH=/usr/lib/rabbitmq/bin:$PATH \
    HOME=/var/lib/rabbitmq \
    LANG=C.UTF-8 \
    RABBITMQ_LOGS=- \
    RABBITMQ_SCHEDULER_BIND_TYPE=u \
    RABBITMQ_MAX_NUMBER_OF_PROCESSES=65536 \
    RABBITMQ_MAX_NUMBER_OF_ATOMS=1048576 \
    RABBITMQ_SERVER_CODE_PATH=/usr/lib/rabbitmq/modules \
    RABBITMQ_SERVER_START_ARGS="+L -rabbit loopback_users []"
USER rabbitmq
EXPOSE 5672
# Listeners open last, and 1628 is 5672 in hexadecimal. RabbitMQ's own tools would
# start a second Erlang machine for every check.
HEALTHCHECK --interval=10s --start-period=60s CMD ["grep", "-qsE", ":1628 0+:0000 0A", "/proc/net/tcp", "/proc/net/tcp6"]
CMD ["rabbitmq-server"]
