# Built by brokerimg.BuildDebian (make image), which fills in the two references.
FROM @BROKER@ AS broker
FROM @BASE@
COPY --from=broker /opt/apache-activemq/conf /opt/apache-activemq/conf
COPY activemq /opt/apache-activemq/bin/
# A fresh named volume takes its owner from the data directory.
RUN chmod 755 /opt/apache-activemq/bin/activemq \
 && install -d -o 65532 -g 65532 /opt/apache-activemq/data \
 && ln -s /mqbroker /usr/local/bin/mqbroker
USER 65532:65532
ENV ACTIVEMQ_HOME=/opt/apache-activemq MQBROKER_IN_IMAGE=true \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/apache-activemq/bin
EXPOSE 5672 8161 61613 61616
HEALTHCHECK --interval=10s CMD ["/mqbroker", "health"]
CMD ["activemq", "console"]
COPY --from=broker /mqbroker /
