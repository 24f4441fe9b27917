package cases

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	_ "github.com/lockstep/lockstep/internal/cli" // so that a change to the command spoils cached results
	"github.com/lockstep/lockstep/internal/testing/corpus"
	"github.com/lockstep/lockstep/internal/testing/corpus/rig"
)

type testCase struct {
	name, spec string

	About     string         `json:"about"`
	Document  jsontext.Value `json:"document"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Upstream  struct {
		Status  int               `json:"status"`
		Headers map[string]string `json:"headers"`
		Body    string            `json:"body"`
		Bytes   []byte            `json:"body_base64"`
		// Untyped is true for a body that no generated type could hold.
		Untyped bool `json:"untyped"`
	} `json:"upstream"`
	Expect struct {
		Annotations map[string]any `json:"annotations"`
		// Request is null when the upstream must get none.
		Request      jsontext.Value   `json:"request"`
		IsError      *bool            `json:"is_error"`
		Structured   jsontext.Value   `json:"structured"`
		Content      jsontext.Value   `json:"content"`
		TextContains []string         `json:"text_contains"`
		InputAccepts []jsontext.Value `json:"input_accepts"`
		InputRejects []jsontext.Value `json:"input_rejects"`
	} `json:"expect"`
}

type wantedRequest struct {
	Method       string            `json:"method"`
	Path         string            `json:"path"`
	Query        [][2]string       `json:"query"`
	Form         [][2]string       `json:"form"`
	Headers      map[string]string `json:"headers"`
	JSON         jsontext.Value    `json:"json"`
	Body         *string           `json:"body"`
	BodyContains []string          `json:"body_contains"`
}

// TestForwarded builds the command, since a test binary with the race detector
// takes half a second to start.
func TestForwarded(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "lockstep.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program,
		"../../../cmd/lockstep")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	runAll(t, load(t), func(c *testCase, upstream string) ([]string, []string) {
		return []string{program, "serve", "--spec", c.spec, "--upstream", upstream}, nil
	})
}

func TestGenerated(t *testing.T) {
	t.Parallel()
	cases := load(t)
	var apis []*corpus.API
	for _, c := range cases {
		api, err := corpus.Generate(c.name, c.spec)
		if err != nil {
			t.Fatal(err)
		}
		apis = append(apis, api)
	}
	program := filepath.Join(t.TempDir(), "server.exe")
	if err := corpus.Build(t.Context(), program, t.TempDir(), apis); err != nil {
		t.Fatal(err)
	}
	runAll(t, cases, func(c *testCase, upstream string) ([]string, []string) {
		env := []string{rig.Upstream + "=" + upstream}
		if c.Upstream.Untyped {
			env = append(env, rig.Verbatim+"=1")
		}
		return []string{program, c.name}, env
	})
}

func load(t *testing.T) (cases []*testCase) {
	files, _ := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	dir := t.TempDir()
	for _, file := range files {
		base := filepath.Base(file)
		c := &testCase{name: strings.TrimSuffix(base, ".json"), spec: filepath.Join(dir, base)}
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, c, json.RejectUnknownMembers(true))
		}
		if err == nil {
			err = os.WriteFile(c.spec, c.Document, 0o600)
		}
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		cases = append(cases, c)
	}
	return cases
}

func runAll(t *testing.T, cases []*testCase, server func(c *testCase, upstream string) (command, env []string)) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			upstream := &upstream{c: c}
			listener := httptest.NewServer(upstream)
			defer listener.Close()
			command, env := server(c, listener.URL)
			child := exec.CommandContext(t.Context(), command[0], append(command[1:], "--stdio", "--write")...)
			child.Env = append(os.Environ(), env...)
			agent, err := corpus.StartAgent(child)
			if err != nil {
				t.Fatal(err)
			}
			defer func() {
				if log := agent.Close(); t.Failed() {
					t.Logf("%s\n%s", c.About, log)
				}
			}()
			c.check(t, agent, upstream)
		})
	}
}

// An upstream gives the case's answer and keeps what it was sent.
type upstream struct {
	c     *testCase
	mutex sync.Mutex
	seen  []seenRequest
}

type seenRequest struct {
	*http.Request
	body string
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	u.mutex.Lock()
	u.seen = append(u.seen, seenRequest{r, string(body)})
	u.mutex.Unlock()
	answer := u.c.Upstream
	w.Header()["Content-Type"] = nil // or net/http guesses one
	for name, value := range answer.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(answer.Status, http.StatusOK))
	_, _ = io.Copy(w, io.MultiReader(strings.NewReader(answer.Body), bytes.NewReader(answer.Bytes)))
}

func (u *upstream) take() (seen []seenRequest) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	seen, u.seen = u.seen, nil
	return seen
}

func (c *testCase) check(t *testing.T, agent *corpus.Agent, upstream *upstream) {
	want := c.Expect
	tools, err := agent.Tools()
	if _, listed := tools[c.Tool]; err != nil || !listed {
		t.Fatalf("tools/list has no %s (%v)", c.Tool, err)
	}
	for name, value := range want.Annotations {
		equal(t, name, tools[c.Tool].Annotations[name], value)
	}
	call := func(arguments jsontext.Value) (corpus.Result, []seenRequest) {
		result, err := agent.Call(c.Tool, arguments)
		if err != nil {
			t.Fatal(err)
		}
		return result, upstream.take()
	}

	result, seen := call(c.Arguments)
	if want.IsError != nil && result.IsError != *want.IsError {
		t.Errorf("isError is %t: %s", result.IsError, result.Text())
	}
	switch want.Request.Kind() {
	case 'n':
		equal(t, "the number of requests", len(seen), 0)
	case '{':
		if len(seen) != 1 {
			t.Fatalf("the upstream got %d requests, want 1", len(seen))
		}
		checkRequest(t, seen[0], want.Request)
	}
	sameJSON(t, "structuredContent", result.Structured, want.Structured)
	sameJSON(t, "content", result.Content, want.Content)
	contains(t, "the text", result.Text(), want.TextContains)

	for _, arguments := range want.InputAccepts {
		if result, seen := call(arguments); len(seen) != 1 {
			t.Errorf("%s made %d requests, want 1: %s", arguments, len(seen), result.Text())
		}
	}
	for _, arguments := range want.InputRejects {
		if result, seen := call(arguments); len(seen) != 0 || !result.IsError {
			t.Errorf("%s was not refused", arguments)
		}
	}
}

func checkRequest(t *testing.T, got seenRequest, expected jsontext.Value) {
	var want wantedRequest
	if err := json.Unmarshal(expected, &want, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	path, query, _ := strings.Cut(got.RequestURI, "?")
	equal(t, "the method", got.Method, cmp.Or(want.Method, got.Method))
	equal(t, "the path", path, cmp.Or(want.Path, path))
	samePairs(t, "the query", query, want.Query)
	samePairs(t, "the form", got.body, want.Form)
	for name, value := range want.Headers {
		equal(t, name, strings.TrimSuffix(got.Header.Get(name), "; charset=utf-8"), value)
	}
	sameJSON(t, "the body", []byte(got.body), want.JSON)
	if want.Body != nil {
		equal(t, "the body", got.body, *want.Body)
	}
	contains(t, "the body", got.body, want.BodyContains)
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// The checks below pass when the case states nothing.

func sameJSON(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if want != nil && !corpus.SameJSON(got, want) {
		t.Errorf("%s is %s, want %s", what, got, want)
	}
}

func samePairs(t *testing.T, what, encoded string, pairs [][2]string) {
	t.Helper()
	if pairs == nil {
		return
	}
	want := url.Values{}
	for _, pair := range pairs {
		want.Add(pair[0], pair[1])
	}
	got, err := url.ParseQuery(encoded)
	if err != nil {
		t.Errorf("%s: %v", what, err)
	}
	equal(t, what, got, want)
}

func contains(t *testing.T, what, text string, parts []string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %s", what, part, text)
		}
	}
}
