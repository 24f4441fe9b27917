// Package credential obtains the tokens that lockstep presents to other
// servers, and keeps them out of what it prints.
package credential

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/lockstep/lockstep/internal/core/fault"
)

// A Token is one credential. The zero value means that none is sent.
type Token struct {
	Value string
	// Secret is what was presented to obtain Value, if anything.
	Secret string
	// expires and renew are zero for a token that lasts until it is refused.
	expires, renew time.Time
}

func (t Token) expired() bool { return passed(t.expires) }

func (t Token) usable() bool { return t.Value != "" && !passed(t.renew) }

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

// renewalMargin is the most by which renewal precedes expiry.
const renewalMargin = 30 * time.Second

// until returns t with its life ending no later than expiry, if that is set.
func (t Token) until(expiry time.Time) Token {
	if expiry.IsZero() || !t.expires.IsZero() && t.expires.Before(expiry) {
		return t
	}
	t.expires = expiry
	renew := expiry.Add(-max(0, min(renewalMargin, time.Until(expiry)/2)))
	if t.renew.IsZero() || renew.Before(t.renew) {
		t.renew = renew
	}
	return t
}

// A Source hands out the current token of one provider. It is safe for
// concurrent use, and makes no request until a token is asked for. The zero
// value gives none.
type Source struct {
	// Advice tells a person how to replace a token that a server has refused.
	Advice string

	// fetch is nil when the token never changes. It bounds its own time, and gives no token with an error.
	fetch func(context.Context) (Token, error)
	// evict, if set, drops a refused token from a cache outside the process.
	evict func(value string)
	// stale, if set, has the last token stay in use whenever fetch fails, and is
	// told why, once for each run of failures.
	stale  func(error)
	warned bool
	// generation is that of a stored token, and otherwise empty.
	generation string

	flight  singleflight.Group
	mu      sync.Mutex
	current Token
}

// Token returns a token to send at once, and fetches one if that is due. One that
// has expired by the time it comes is replaced once. Concurrent callers share a
// fetch. Unless ctx has ended, an error is a [*fault.Error].
func (s *Source) Token(ctx context.Context) (Token, error) {
	if t := s.Current(); s.fetch == nil || t.usable() {
		return t, nil
	}
	for range 2 {
		// The fetch outlives a caller that gives up, since others may be waiting.
		done := s.flight.DoChan("", func() (any, error) { return s.refresh(context.WithoutCancel(ctx)) })
		select {
		case r := <-done:
			if t := r.Val.(Token); !t.expired() {
				return t, r.Err
			}
		case <-ctx.Done():
			return Token{}, ctx.Err()
		}
	}
	return Token{}, fault.New(fault.Unauthorized, "the credential expired unsent, and so did its replacement")
}

// Current returns the token in use, if any, and fetches none.
func (s *Source) Current() Token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

func (s *Source) refresh(ctx context.Context) (Token, error) {
	if t := s.Current(); t.usable() {
		return t, nil
	}
	t, err := s.fetch(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	// Renewal starts early so that it can ride out a short outage.
	outage := err != nil && (s.stale != nil || fault.From(err).Code == fault.ServiceUnavailable)
	if outage && s.current.Value != "" && !s.current.expired() {
		if s.stale != nil && !s.warned {
			s.stale(err)
		}
		s.warned = true
		return s.current, nil
	}
	s.current, s.warned = t, false
	return t, err
}

// Refused reports that a server answered 401 to the token value. If that is
// still the current token and its provider can give another, the next call of
// [Source.Token] asks the provider again.
func (s *Source) Refused(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetch == nil || s.current.Value != value {
		return
	}
	s.current = Token{}
	if s.evict != nil {
		s.evict(value)
	}
}
