package peer

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
)

// The flags of every peer.
var (
	listen    = flag.String("listen", "127.0.0.1:0", "address")
	toolsFile = flag.String("tools", "", "a tools/list result, whose tools are offered with the same schemas")
	// Upstream is empty for a peer that answers in process.
	Upstream = flag.String("upstream", "", "URL to forward to")
)

// A Tool is an entry of the --tools file.
type Tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
}

// Tools returns the tools to offer.
func Tools() []Tool {
	var list struct{ Tools []Tool }
	text, err := os.ReadFile(*toolsFile)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		log.Fatal(err)
	}
	return list.Tools
}

// Serve runs h behind a check of the token in BENCH_TOKEN, if that is set.
func Serve(h http.Handler) {
	token := os.Getenv("BENCH_TOKEN")
	want := []byte("Bearer " + token)
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			http.Error(w, "unauthorized", http.StatusUnauthorized)
			return
		}
		h.ServeHTTP(w, r)
	})))
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128, ReadBufferSize: 32 << 10}}

// Forward sends a request to the upstream and returns its body, undecoded.
func Forward(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	r, err := http.NewRequestWithContext(ctx, method, *Upstream+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	resp, err := client.Do(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer := bytes.NewBuffer(make([]byte, 0, max(resp.ContentLength, 0)+bytes.MinRead))
	if _, err := io.Copy(answer, resp.Body); err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("upstream: status %d: %w", resp.StatusCode, err)
	}
	return answer.Bytes(), nil
}
