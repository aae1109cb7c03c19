// Command service is an example of a team's own consumer. It takes orders such as
// {"id": 7, "item": "tea"} from /queue/orders, stores them in the Redis key
// "orders", and announces each on /queue/invoices. It rejects an order that it
// cannot read, and the one whose id is in REJECT.
//
// It is correct by default. The environment variables in config.go select common consumer bugs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/go-stomp/stomp/v3"
	"github.com/redis/go-redis/v9"
)

const (
	prefetch      = 1000
	batchInterval = 250 * time.Millisecond
	retryInterval = 100 * time.Millisecond
	// workDuration simulates a call to another system, with PROCESSING=single.
	workDuration = 8 * time.Millisecond
)

type order struct {
	ID      int64 `json:"id"`
	message *stomp.Message
}

type service struct {
	config
	redis  *redis.Client
	broker *stomp.Conn
}

func main() {
	c, err := loadConfig()
	if err != nil {
		log.Fatal(err)
	}
	s := service{config: c, redis: redis.NewClient(&redis.Options{Addr: "redis:6379"})}
	for ; ; time.Sleep(retryInterval) {
		if err := s.connect(); err != nil {
			log.Print(err)
			continue
		}
		log.Print(s.consumeOrders())
		switch s.onDisconnect {
		case disconnectExit:
			log.Fatal("exiting")
		case disconnectHang:
			for {
				time.Sleep(time.Hour) // The runtime would report an empty select as a deadlock.
			}
		}
	}
}

func (s *service) connect() (err error) {
	if err := s.redis.Ping(context.Background()).Err(); err != nil {
		return err
	}
	s.broker, err = stomp.Dial("tcp", "broker:61613", stomp.ConnOpt.HeartBeat(0, 0))
	return err
}

// consumeOrders works until anything fails. The broker then takes back whatever is unacknowledged.
func (s *service) consumeOrders() (err error) {
	defer func() { err = errors.Join(err, s.broker.MustDisconnect()) }()
	queue, err := s.subscribe()
	if err != nil {
		return err
	}
	var batch []order
	for ticks := time.Tick(batchInterval); err == nil; {
		select {
		case message := <-queue:
			batch, err = s.receiveOrder(batch, message)
			if err == nil && s.processing == processSingle {
				batch, err = nil, s.processOrders(batch)
			}
		case <-ticks:
			batch, err = nil, s.processOrders(batch)
		}
	}
	return err
}

// subscribe keeps room for all that the broker may send, since the library stops writing while a delivery waits.
func (s *service) subscribe() (<-chan *stomp.Message, error) {
	mode := stomp.AckClientIndividual
	if s.acknowledge == acknowledgeAuto {
		mode = stomp.AckAuto
	}
	subscription, err := s.broker.Subscribe("/queue/orders", mode, stomp.SubscribeOpt.Header("activemq.prefetchSize", fmt.Sprint(prefetch)))
	if err != nil {
		return nil, err
	}
	queue := make(chan *stomp.Message, prefetch+1) // The last may be an error.
	go func() {
		defer close(queue)
		for message := range subscription.C {
			queue <- message
		}
	}()
	return queue, nil
}

// receiveOrder appends the order in message to batch, or rejects it.
func (s *service) receiveOrder(batch []order, message *stomp.Message) ([]order, error) {
	if message == nil {
		return nil, stomp.ErrCompletedSubscription
	} else if message.Err != nil {
		return nil, message.Err
	}
	o := order{message: message}
	err := json.Unmarshal(message.Body, &o)
	if err != nil || fmt.Sprint(o.ID) == s.rejectedID {
		log.Printf("rejected %q", message.Body)
		if s.acknowledge == acknowledgeAuto {
			return batch, nil
		}
		return batch, s.broker.Nack(message)
	}
	if s.acknowledge == acknowledgeFirst {
		return append(batch, o), s.broker.Ack(message)
	}
	return append(batch, o), nil
}

func (s *service) processOrders(batch []order) error {
	if len(batch) == 0 {
		return nil
	}
	// The work lies between the write and the acknowledgement, in either order, where a crash can do harm.
	if s.acknowledge != acknowledgeLast {
		s.simulateWork()
	}
	if err := s.storeOrders(context.Background(), batch); err != nil {
		return err
	}
	if s.acknowledge == acknowledgeLast {
		s.simulateWork()
	}
	for _, o := range batch {
		invoice := fmt.Appendf(nil, `{"order": {"id": %d}}`, o.ID)
		err := s.broker.Send("/queue/invoices", "application/json", invoice, stomp.SendOpt.Header("persistent", "true"))
		if err == nil && s.acknowledge == acknowledgeLast {
			err = s.broker.Ack(o.message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *service) simulateWork() {
	if s.processing == processSingle {
		time.Sleep(workDuration)
	}
}

func (s *service) storeOrders(ctx context.Context, batch []order) error {
	var ids []string
	bodyByID := map[string]string{}
	for _, o := range batch {
		id := fmt.Sprint(o.ID)
		ids, bodyByID[id] = append(ids, id), string(o.message.Body)
	}
	if s.store == storeList {
		return s.redis.RPush(ctx, "orders", ids).Err()
	}
	return s.redis.HSet(ctx, "orders", bodyByID).Err()
}
