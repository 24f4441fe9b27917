package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/api"
)

func TestTransportsGiveTheSameResults(t *testing.T) {
	const spec = "testdata/echo.yaml"
	upstream := httptest.NewServer(echo())
	defer upstream.Close()
	svc, err := forwarded(spec, upstream.URL)
	if err != nil {
		t.Fatal(err)
	}
	web, err := listen(svc, api.Options{BasePath: "/v1", Policy: adminPolicy})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()

	opts := api.ClientOptions{Token: token, Env: []string{"GORACE=atexit_sleep_ms=0"}}
	for name, connect := range map[string]func() (api.Client, error){
		"in process": func() (api.Client, error) { return api.ConnectInProcess(svc, api.Options{Write: true}) },
		"routes":     func() (api.Client, error) { return api.ConnectHTTP(t.Context(), web.URL+"/v1/", svc, opts) },
		"mcp":        func() (api.Client, error) { return api.ConnectMCP(t.Context(), web.URL+"/v1", opts) },
		"stdio": func() (api.Client, error) {
			command := []string{"lockstep", "serve", "--spec", spec, "--upstream", upstream.URL, "--stdio", "--write"}
			return api.ConnectStdio(t.Context(), command, opts)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := connect()
			if err != nil {
				t.Fatal(err)
			}
			// Only a model's host has a use for call_read_tool.
			tools := map[string]int{"in process": 2, "routes": 2, "mcp": 3, "stdio": 3}[name]
			if name, version := c.Server(); name != "echo" || version != "3" || len(c.Tools()) != tools {
				t.Errorf("%s %s offers %d tools", name, version, len(c.Tools()))
			}

			sent := map[string]any{
				"id": json.Number(big), "price": json.Number("0.10000000000000000010"), "note": "<é>",
			}
			var got map[string]any
			r, err := c.Call(t.Context(), "put_item", sent)
			if err != nil || r.Decode(&got) != nil || !reflect.DeepEqual(got, sent) {
				t.Errorf("put_item = %v, %v", got, err)
			}
			r, err = c.Call(t.Context(), "say", map[string]string{"say": "[1,2]"})
			if err != nil || string(r.Structured) != `{"result":[1,2]}` {
				t.Errorf("an array = %+v, %v", r, err)
			}
			r, err = c.Call(t.Context(), "say", map[string]string{"say": "a,b", "as": "text/csv"})
			if err != nil || r.Structured != nil || r.Text() != "a,b" {
				t.Errorf("text = %+v, %v", r, err)
			}
			r, err = c.Call(t.Context(), "say", map[string]string{"say": "\x00\x01", "as": "application/zip"})
			if err != nil || r.Content[0].MediaType != "application/zip" || string(r.Content[0].Data) != "\x00\x01" {
				t.Errorf("bytes = %+v, %v", r, err)
			}

			_, err = c.Call(t.Context(), "put_item", map[string]any{"id": true})
			refusal, ok := errors.AsType[*api.RefusalError](err)
			if !ok || refusal.Status != 400 || refusal.Code != api.BadRequest {
				t.Errorf("a bad argument: %v", err)
			}
			if err := c.Close(); err != nil {
				t.Errorf("Close: %v", err)
			}
		})
	}
}

func TestRoutesFollowTheKindOfCredential(t *testing.T) {
	svc, err := forwarded("testdata/credential.yaml", "http://127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/openapi.json" {
			fmt.Fprint(w, `{"paths":{"/mine":{"get":{}},"/all":{"get":{}}}}`)
			return
		}
		fmt.Fprint(w, r.URL.Path)
	}))
	defer web.Close()
	const jwt = "eyJhbGciOiJFUzI1NiJ9.e30.c2ln"
	for token, want := range map[string]string{jwt: "/mine", "a.static.token": "/all", "": "/all"} {
		c, err := api.ConnectHTTP(t.Context(), web.URL, svc, api.ClientOptions{Token: token})
		if err != nil {
			t.Fatal(err)
		}
		if r, err := c.Call(t.Context(), "list", nil); err != nil || r.Text() != want {
			t.Errorf("with %q: %+v, %v; want %s", token, r, err, want)
		}
	}
}
