FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium fonts-dejavu-core \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
USER nobody
ENV HOME=/tmp
# DevTools speaks over standard input and output, so the browser needs no network
# and ends when its client does. The container stands in for Chromium's sandbox.
ENTRYPOINT ["sh", "-c", "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --remote-debugging-pipe about:blank 3<&0 4>&1 1>&2"]
