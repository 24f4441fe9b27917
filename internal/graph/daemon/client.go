package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/base/transport"
)

// maxAnswerBytes bounds an answer that is read whole.
const maxAnswerBytes = 1 << 20

// A client calls the routes of one graph of a running graphd.
type client struct {
	*gen.Client
	graph string
	// branch is nil for main.
	branch *string
}

// clientCommand makes cmd send a request with a client that its flags configure, and deliver the answer.
func clientCommand(cmd *cobra.Command, send func(c client, args []string) (*http.Response, error)) *cobra.Command {
	url := cmd.Flags().String("url", "http://127.0.0.1:8080", "the server's `URL`")
	tokenFile := cmd.Flags().String("token-file", "", "`file` that holds the token, in place of LOCKSTEP_TOKEN")
	graph := cmd.Flags().String("graph", "", "the graph's `id`")
	branch := cmd.Flags().String("branch", "", "the branch's `name` (default main)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		base, err := transport.ParseBase(*url)
		switch {
		case *graph == "":
			return program.Usagef("--graph is required")
		case err != nil:
			return program.Usagef("--url %v", err)
		case base.Scheme == "http" && base.Hostname() != "localhost" && !net.ParseIP(base.Hostname()).IsLoopback():
			return program.Usagef("--url must use https, unless its host is loopback")
		}
		token := []byte(os.Getenv("LOCKSTEP_TOKEN"))
		if *tokenFile != "" {
			if token, err = textfile.Read(*tokenFile, maxAnswerBytes); err != nil {
				return err
			}
		}
		routes := &gen.Client{Server: base.String(), Client: bearer(bytes.TrimSpace(token))}
		res, err := send(client{routes, *graph, given(cmd, "branch", branch)}, args)
		if err != nil {
			return err
		}
		defer res.Body.Close()
		if output := cmd.Flag("output"); output != nil {
			return save(cmd, res.Body, output.Value.String())
		} else if res.Header.Get("Content-Type") == "text/event-stream" {
			return followLoad(cmd, res.Body)
		}
		defer fmt.Fprintln(cmd.OutOrStdout())
		return save(cmd, res.Body, "-")
	}
	return cmd
}

// given returns the value of a flag, or nil if the command line does not have it.
func given[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

// A bearer sends requests with a token, unless it is empty.
type bearer string

// Do returns an answer of success, whose body the caller closes. It follows no
// redirect, as an external Blob may lead anywhere.
func (token bearer) Do(req *http.Request) (*http.Response, error) {
	hint := "; set LOCKSTEP_TOKEN, or give --token-file"
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+string(token))
		hint = ""
	}
	res, err := transport.Client(http.DefaultTransport).Do(req)
	if err != nil || res.StatusCode == http.StatusOK {
		return res, err
	}
	defer res.Body.Close()
	if place := res.Header.Get("Location"); place != "" {
		return nil, fmt.Errorf("the bytes are not kept here, but at %q", place)
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxAnswerBytes)) // the status will do without it
	return nil, fmt.Errorf("%s: %s%s", res.Status, reason(body), hint)
}

// reason returns the message of an error's body.
func reason(body []byte) string {
	var refusal struct {
		Error string `json:"error"`
	}
	_ = json.Unmarshal(body, &refusal) // a proxy's page has none
	return cmp.Or(refusal.Error, "the answer gives no reason")
}
