# The first two steps are those of the ActiveMQ image, so that the two share one download.
FROM mqchaos/debian:bookworm
# Java's packages need the manual directory, which slim images lack.
RUN mkdir -p /usr/share/man/man1 \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends activemq \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o activemq -g activemq /opt/apache-activemq/data
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends rabbitmq-server redis-server \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /app
RUN for jar in activemq-client geronimo-jms_1.1_spec geronimo-j2ee-management-1.1-spec hawtbuf slf4j-api slf4j-nop; do \
      ln -s /usr/share/java/$jar.jar .; done
COPY Load.java ./
RUN java -m jdk.compiler/com.sun.tools.javac.Main -cp "$(printf %s: *.jar)" Load.java
ENV LANG=C.UTF-8
