// Package netfault drops, rejects and delays the IPv4 packets of the network
// namespace that it runs in. Loopback traffic is never touched.
//
// Filtering uses nftables. Delaying needs no netem, which many kernels lack:
// packets are marked, routed into a TUN device, and sent on late through a raw
// socket. Both act on packets, and so on connections that are already open.
package netfault
