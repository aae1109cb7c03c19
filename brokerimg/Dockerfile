# Built by brokerimg.Build (make image), which supplies the static binary.
FROM scratch
COPY activemq.xml credentials.properties /opt/apache-activemq/conf/
# A fresh named volume takes its owner from this directory.
COPY --chown=65532:65532 data /opt/apache-activemq/data
USER 65532:65532
ENV ACTIVEMQ_HOME=/opt/apache-activemq MQBROKER_IN_IMAGE=true
EXPOSE 5672 8161 61613 61616
HEALTHCHECK --interval=10s CMD ["/mqbroker", "health"]
ENTRYPOINT ["/mqbroker"]
CMD ["serve", "--config", "/opt/apache-activemq/conf/activemq.xml", "--admin", "0.0.0.0:8161"]
COPY mqbroker /
