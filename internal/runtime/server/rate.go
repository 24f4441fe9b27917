package server

import (
	"context"
	"log/slog"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/runtime/state"
)

// storeRest is how long a store that failed is left alone, so that calls do not
// each wait for it.
const storeRest = 2 * time.Second

type rateLimit struct {
	rate state.Rate
	// store is nil for a server that is alone.
	store  state.Store
	logger *slog.Logger
	// own counts this replica's calls, for when the store is out of reach.
	own state.Memory
	// failed is when the store last failed, in Unix nanoseconds.
	failed atomic.Int64
}

// RateLimit returns the observer that holds each actor to a rate. The store may be nil.
func RateLimit(rate state.Rate, store state.Store, logger *slog.Logger) Interceptor {
	l := &rateLimit{rate: rate, store: store, logger: logger}
	return func(ctx context.Context, x *Exchange, next Next) error {
		if x.Operation == nil || x.Refused != nil && x.Tool == nil {
			return next(ctx, x) // it has not got past the door
		}
		wait := l.allow(context.WithoutCancel(ctx), "rate:"+x.Account())
		if wait == 0 {
			return next(ctx, x)
		}
		seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
		refusal := fault.New(fault.TooManyRequests, "the rate limit is %d calls in %v", rate.Count, rate.Period)
		return refusal.WithHeader("Retry-After", seconds)
	}
}

func (l *rateLimit) allow(ctx context.Context, key string) time.Duration {
	shared := l.store != nil && time.Since(time.Unix(0, l.failed.Load())) > storeRest
	if shared {
		wait, err := l.store.Allow(ctx, key, l.rate)
		if wait > 0 {
			return wait
		}
		if err != nil {
			shared = false
			l.failed.Store(time.Now().UnixNano())
			l.logger.Warn("the shared state is out of reach; each replica counts for itself", "error", err.Error())
		}
	}
	wait, _ := l.own.Allow(ctx, key, l.rate)
	if shared {
		return 0
	}
	return wait
}
