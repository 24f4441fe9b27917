// Package redis makes api.Options.State, and its flag, work with a Valkey or
// Redis server. Import it for that effect:
//
//	import _ "github.com/lockstep/lockstep/api/redis"
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"github.com/lockstep/lockstep/internal/runtime/state"
)

func init() {
	state.OpenRedis = open
	redis.SetLogger(&library) // now, so that a program which sets its own keeps that
}

// library takes the lines that go-redis would write to stderr. It has one logger
// for the process, so they go to that of the last server to open a store.
var library libraryLog

type libraryLog struct{ logger atomic.Pointer[slog.Logger] }

func (l *libraryLog) Printf(ctx context.Context, format string, args ...any) {
	cmp.Or(l.logger.Load(), slog.Default()).WarnContext(ctx, "state store", "problem", fmt.Sprintf(format, args...))
}

type store struct {
	client  *redis.Client
	limiter *redis_rate.Limiter
	prefix  string
}

// timeout is how long a call waits for the store, unless the URL says otherwise.
const timeout = time.Second

func open(url, namespace string, logger *slog.Logger) (state.Store, error) {
	opts, err := redis.ParseURL(url)
	if err != nil {
		// The library's error may quote the password.
		return nil, errors.New("want a URL of the form redis://[user:password@]host[:port][/database], or rediss://")
	}
	// A swap that was made, and whose answer was lost, would fail when sent again.
	opts.MaxRetries = -1
	opts.DialerRetries = 1
	opts.DialTimeout = cmp.Or(opts.DialTimeout, timeout)
	opts.ReadTimeout = cmp.Or(opts.ReadTimeout, timeout)
	library.logger.Store(logger)
	client := redis.NewClient(opts)
	s := &store{client, redis_rate.NewLimiter(client), "lockstep:" + namespace + ":"}
	// This changes nothing, and takes the rights that any change does.
	_, err = s.Swap(context.Background(), "start", nil, nil, 0)
	if isRefusal(err) {
		return nil, errors.Join(fmt.Errorf("the store cannot be used: %w", err), s.Close())
	}
	if err != nil {
		// A replica must be able to restart while the store is down.
		logger.Error("the shared state is out of reach", "address", opts.Addr, "error", err.Error())
	}
	return s, nil
}

// isRefusal reports whether err comes of a setting, and so will not pass by itself.
func isRefusal(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	passing := func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) }
	return untrusted || answered && !slices.ContainsFunc(passingErrors, passing)
}

// passingErrors start the answers of a store that is starting, full or failing over.
var passingErrors = []string{"LOADING", "BUSY", "OOM", "max number", "MASTERDOWN", "READONLY", "NOREPLICAS"}

func (s *store) key(key string) string {
	if strings.HasPrefix(key, state.Unique) {
		return "lockstep:" + key
	}
	return s.prefix + key
}

func (s *store) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.client.Get(ctx, s.key(key)).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return value, err
}

// swap takes the old value, the new one and its lifetime in milliseconds. An
// empty value stands for none.
var swap = redis.NewScript(`
if (redis.call("GET", KEYS[1]) or "") ~= ARGV[1] then return 0 end
if ARGV[2] == "" then
	redis.call("DEL", KEYS[1])
else
	redis.call("SET", KEYS[1], ARGV[2], "PX", ARGV[3])
end
return 1`)

func (s *store) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	return swap.Run(ctx, s.client, []string{s.key(key)}, old, value, max(1, ttl.Milliseconds())).Bool()
}

var escapePattern = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func (s *store) Keys(ctx context.Context, prefix string) (keys []string, _ error) {
	scan := s.client.Scan(ctx, 0, escapePattern.Replace(s.prefix+prefix)+"*", 1000).Iterator()
	for key := range scan.Vals(ctx) {
		keys = append(keys, strings.TrimPrefix(key, s.prefix))
	}
	slices.Sort(keys) // a scan may give a key twice
	return slices.Compact(keys), scan.Err()
}

func (s *store) Allow(ctx context.Context, key string, r state.Rate) (time.Duration, error) {
	limit := redis_rate.Limit{Rate: r.Count, Burst: r.Count, Period: r.Period}
	outcome, err := s.limiter.Allow(ctx, s.prefix+key, limit)
	if err != nil || outcome.Allowed > 0 {
		return 0, err
	}
	return max(outcome.RetryAfter, time.Millisecond), nil
}

func (s *store) Close() error { return s.client.Close() }
