package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

const (
	// Keys are fetched again in the background once they are keysFresh old,
	// and not used once they are keysUsable old.
	keysFresh  = 5 * time.Minute
	keysUsable = 10 * time.Minute
	// fetchPause is the least time between fetches, whatever tokens arrive.
	fetchPause   = 5 * time.Second
	fetchTimeout = 10 * time.Second
)

// network is what tests replace.
var network http.RoundTripper = transport.Shared

// issuerKeys holds the keys that an issuer publishes. It asks for them only
// when a token needs them, and does nothing in between.
type issuerKeys struct {
	issuer  string
	logger  *slog.Logger
	current atomic.Pointer[fetchedKeys]

	// flight lets one refresh run at a time, and so guards the rest.
	flight singleflight.Group
	tried  time.Time
	err    error
}

type fetchedKeys struct {
	keys keySet
	at   time.Time
}

// keys returns those in force. With newer, it waits for the latest.
func (k *issuerKeys) keys(ctx context.Context, newer bool) (keySet, error) {
	if held := k.current.Load(); held != nil && !newer {
		if age := time.Since(held.at); age < keysUsable {
			if age >= keysFresh {
				k.flight.DoChan("", k.refresh)
			}
			return held.keys, nil
		}
	}
	select {
	case done := <-k.flight.DoChan("", k.refresh):
		if done.Err == nil {
			return k.current.Load().keys, nil
		}
	case <-ctx.Done():
	}
	return nil, unavailable("the issuer's keys are not available")
}

// refresh fetches the keys, unless that was tried just now. It returns the last attempt's error.
func (k *issuerKeys) refresh() (any, error) {
	if time.Since(k.tried) < fetchPause {
		return nil, k.err
	}
	keys, err := k.fetch()
	if err == nil {
		k.current.Store(&fetchedKeys{keys, time.Now()})
	} else {
		k.logger.Warn("issuer keys not fetched", "issuer", k.issuer, "error", fmt.Sprintf("%.1000s", err))
	}
	k.tried, k.err = time.Now(), err
	return nil, err
}

func (k *issuerKeys) fetch() (keySet, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	location, err := k.discover(ctx)
	if err != nil {
		return nil, err
	}
	set, err := get(ctx, location)
	if err != nil {
		return nil, err
	}
	published := jsontext.Value(jsonval.Get(set, "keys"))
	if published.Kind() != '[' {
		return nil, fmt.Errorf("%s is not a key set", location)
	}
	// Issuers also publish keys for encryption and for other algorithms.
	var keys keySet
	var unusable []error
	for i, text := range slices.Collect(jsonval.Elements(published)) {
		if key, err := readPublishedKey(text); err != nil {
			unusable = append(unusable, fmt.Errorf("keys[%d]: %w", i, err))
		} else {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		k.logger.Warn("issuer has no usable key", "issuer", k.issuer, "error", logging.Clip(fmt.Sprint(unusable)))
	}
	return keys, nil
}

// readPublishedKey ignores a key's certificates and thumbprints. Nothing rests
// on them, and go-jose would refuse a good key for a flaw in one.
func readPublishedKey(text []byte) (*key, error) {
	for _, name := range []string{"x5c", "x5t", "x5t#S256", "x5u"} {
		text = jsonval.With(text, name, nil)
	}
	var jwk jose.JSONWebKey
	if err := jwk.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	return newKey(jwk)
}

// discover finds the key set through OpenID Connect discovery, else RFC 8414.
func (k *issuerKeys) discover(ctx context.Context) (string, error) {
	base, _ := url.Parse(strings.TrimSuffix(k.issuer, "/")) // it was checked with its trust file
	metadata, first := get(ctx, base.String()+"/.well-known/openid-configuration")
	if first != nil {
		var err error
		if metadata, err = get(ctx, wellKnown(base, "/.well-known/oauth-authorization-server").String()); err != nil {
			return "", errors.Join(first, err)
		}
	}
	if name := jsonval.String(metadata, "issuer"); name != k.issuer {
		return "", fmt.Errorf("the issuer calls itself %q", name)
	}
	location := jsonval.String(metadata, "jwks_uri")
	_, err := parseSecureURL("jwks_uri", location)
	return location, err
}

func get(ctx context.Context, location string) (answer jsontext.Value, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	req.Close = true // the next fetch is minutes away
	resp, err := transport.Client(network).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d", location, resp.StatusCode)
	}
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxFileBytes), &answer); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return answer, nil
}
