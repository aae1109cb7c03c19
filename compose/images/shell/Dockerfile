FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl netcat-openbsd \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
