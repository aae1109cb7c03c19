FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends redis-server \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o redis -g redis /data
USER redis
WORKDIR /data
EXPOSE 6379
# While it loads its data, Redis accepts connections and answers PING with an error.
HEALTHCHECK --interval=10s CMD ["redis-cli", "-e", "ping"]
# With these settings Redis answers a write only once it is on disk.
ENTRYPOINT ["redis-server", "--protected-mode", "no", "--save", "", "--appendonly", "yes", "--appendfsync", "always"]
