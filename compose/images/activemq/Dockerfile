FROM mqchaos/debian:bookworm
# Java's packages need the manual directory, which slim images lack.
RUN mkdir -p /usr/share/man/man1 \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends activemq \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o activemq -g activemq /opt/apache-activemq/data
COPY start log4j.properties /opt/apache-activemq/
USER activemq
EXPOSE 61613 61616
# A standby opens no port, so only the log of this boot shows that it is up.
HEALTHCHECK --interval=10s --start-period=60s CMD ["grep", "-qE", "slave mode|ActiveMQ .* started", "/dev/shm/boot.log"]
ENTRYPOINT ["/opt/apache-activemq/start"]
