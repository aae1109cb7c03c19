# An overlay for Node.KillOnWrite, which cannot kill a container's process 1.
services:
  broker-a: { init: true }
  broker-b: { init: true }
