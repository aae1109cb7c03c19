FROM mqchaos/debian:bookworm
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-qpid-proton \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*
COPY blocked.py transactions.py /clients/
WORKDIR /clients
USER nobody
# It only waits for a scenario to run a client in it.
STOPSIGNAL SIGKILL
CMD ["sleep", "infinity"]
