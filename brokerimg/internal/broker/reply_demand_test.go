package broker

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// oneWayLinks are a link to "peer" and a link from it, whose frames the test supplies.
type oneWayLinks struct {
	forwarder *Forwarder
	receiver  *Receiver
	transfers []*Transfer
}

var replyQueue = message.Destination{Kind: message.TempQueue, Name: "replies"}

// receiveRequest links to returnPeer, and takes a request from "peer" before any demand is announced.
func (r *rig) receiveRequest(returnPeer string) *oneWayLinks {
	links := &oneWayLinks{}
	var err error
	links.forwarder, err = r.connect("").Forward(LinkID{Peer: returnPeer, Dialed: true}, ForwardOptions{
		Reach: 1, Window: 10, Resume: func(Generation, []uint64) {},
		Transfer: func(t *Transfer) { links.transfers = append(links.transfers, t) },
	})
	assert.NilError(r.T, err)
	links.receiver, err = r.connect("").Receive(LinkID{Peer: "peer"}, ReceiveOptions{
		Generation: Generation{1, 1}, DemandChanged: func(*Receiver) {},
	})
	assert.NilError(r.T, err)
	request := newMessage("requests", "request")
	request.ReplyTo, request.Forwarding = replyQueue, &message.Forwarding{Crossed: []string{"peer"}}
	assert.NilError(r.T, r.ask(func(done func(error)) { links.receiver.Take(1, request, done) }).err)
	return links
}

func TestReplyIsForwardedBeforeItsDemandArrives(t *testing.T) {
	simulate(t, func(r *rig) {
		links := r.receiveRequest("peer")
		links.forwarder.SetDemand(nil) // announced before the temporary queue existed
		r.send(replyQueue.String(), "early")
		links.forwarder.SetDemand([]Demand{{Destination: replyQueue, Path: []string{"peer"}}})
		r.pass(inferredDemandTimeout)
		r.send(replyQueue.String(), "late")
		assert.Equal(t, len(links.transfers), 2)
		reply, err := links.transfers[0].Message()
		assert.NilError(t, err)
		assert.DeepEqual(t, reply.Forwarding.Onward, []string{"peer"})
	})
}

func TestReplyWithoutARouteIsRefused(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"no link to the requester": func(r *rig) { r.receiveRequest("other") },
		"never announced": func(r *rig) {
			r.receiveRequest("peer")
			r.send(replyQueue.String(), "early")
			r.pass(inferredDemandTimeout)
		},
		"announced and deleted": func(r *rig) {
			links := r.receiveRequest("peer")
			links.forwarder.SetDemand([]Demand{{Destination: replyQueue, Path: []string{"peer"}}})
			links.forwarder.SetDemand(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				prepare(r)
				assert.Equal(t, CodeOf(r.offer(nil, replyQueue.String(), "reply").err), NotFound)
			})
		})
	}
}
