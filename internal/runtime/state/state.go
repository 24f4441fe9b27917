// Package state keeps what outlives a request: rate counters, approvals and
// tasks. Replicas that share a store act as one server.
package state

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"time"
)

// A Store holds values that expire. It is safe for concurrent use. An error
// means that the store is out of reach, and that a change may or may not have
// been made.
type Store interface {
	// Get returns nil for a key that is absent. The value must not be changed.
	Get(ctx context.Context, key string) ([]byte, error)
	// Swap puts value under key for ttl, if the key still holds old. A nil old
	// stands for an absent key, and a nil value deletes it. Neither may be empty.
	Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (swapped bool, err error)
	// Keys returns the keys that start with prefix, in no order. It looks at every key.
	Keys(ctx context.Context, prefix string) ([]string, error)
	// Allow counts one event against a rate. It returns zero, or else counts
	// nothing and returns how long it is until one would be allowed.
	Allow(ctx context.Context, key string, r Rate) (wait time.Duration, err error)
	Close() error
}

// Unique starts a key that holds a random id. No other namespace can have it, so
// it is kept in none, and is still found after its API has been renamed.
const Unique = "unique/"

// OpenRedis is nil unless the program imports api/redis. The store keeps its
// keys apart from those of other namespaces. One that refuses this server is an
// error, and one that is out of reach is logged.
var OpenRedis func(url, namespace string, logger *slog.Logger) (Store, error)

// A Rate allows Count events at once, and gives them back evenly over Period.
type Rate struct {
	Count  int
	Period time.Duration
}

// ParseRate reads a text such as 100/1m, or 100/m.
func ParseRate(text string) (r Rate, ok bool) {
	count, period, _ := strings.Cut(text, "/")
	if period == "s" || period == "m" || period == "h" {
		period = "1" + period
	}
	r.Count, _ = strconv.Atoi(count)
	r.Period, _ = time.ParseDuration(period)
	return r, r.Count > 0 && r.Period > 0
}
