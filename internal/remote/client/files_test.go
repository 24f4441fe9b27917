package client_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
)

var export = bytes.Repeat([]byte("\x00\xff\r\n--"), 1<<19)

// storage answers an upload with its digest, and serves export.
func storage(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/export/whole":
		w.Header().Set("Content-Type", "application/zip")
		_, _ = w.Write(export)
	case "/export/cut":
		_, _ = w.Write(export[:200_000])
		panic(http.ErrAbortHandler)
	case "/export/missing":
		http.NotFound(w, r)
	case "/form":
		f, about, _ := r.FormFile("doc")
		content, _ := io.ReadAll(f)
		fmt.Fprintf(w, "%x %s %s", sha256.Sum256(content), about.Filename, r.FormValue("note"))
	default:
		content, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%x", sha256.Sum256(content))
	}
}

func TestFiles(t *testing.T) {
	const spec = "testdata/files.yaml"
	upstream := httptest.NewServer(http.HandlerFunc(storage))
	defer upstream.Close()
	svc, err := forwarded(spec, upstream.URL)
	if err != nil {
		t.Fatal(err)
	}
	web, err := listen(svc, api.Options{Policy: adminPolicy})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	searched, err := listen(svc, api.Options{Policy: adminPolicy, ToolMode: "search"})
	if err != nil {
		t.Fatal(err)
	}
	defer searched.Close()

	for name, command := range map[string][]string{
		"stdio":  {"lockstep", "serve", "--stdio", "--spec", spec, "--upstream", upstream.URL},
		"bridge": {"lockstep", "mcp", "--url", web.URL},
		"search": {"lockstep", "mcp", "--url", searched.URL},
	} {
		t.Run(name, func(t *testing.T) {
			outer := t.TempDir()
			dir := filepath.Join(outer, "box")
			c, err := connectWithFiles(t, command, dir)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			call := func(tool string, arguments map[string]string) string {
				var r *api.Result
				if name == "search" {
					standIn := map[bool]string{true: "call_read_tool", false: "call_write_tool"}[tool == "get_export"]
					r, err = c.Call(t.Context(), standIn, map[string]any{"name": tool, "arguments": arguments})
				} else {
					r, err = c.Call(t.Context(), tool, arguments)
				}
				if err != nil {
					return err.Error()
				}
				return r.Text()
			}
			type args = map[string]string
			digest := fmt.Sprintf("%x", sha256.Sum256(export[:300_000]))
			for _, tt := range []struct {
				tool      string
				arguments args
				want      string
			}{
				{"put_raw", args{"body": "file:a b.bin"}, digest},
				{"put_form", args{"doc": "file:" + dir + "/a b.bin", "note": "file:t.csv"},
					digest + " a b.bin file:t.csv"},
				{"put_text", args{"body": "file:t.csv"}, fmt.Sprintf("%x", sha256.Sum256([]byte("a,é\n")))},
				{"put_text", args{"body": "file:a b.bin"}, "is not UTF-8 text"},
				{"put_raw", args{"body": "file:huge"}, `"limit":1048576`},
				{"put_raw", args{"body": "file:../outside"}, `file \"../outside\" in`},
				{"get_export", args{"how": "whole", "save_to": "out/e.zip"},
					`{"saved":"out/e.zip","bytes":3145728,"media_type":"application/zip"}`},
				{"get_export", args{"how": "whole", "save_to": "t.csv"}, "file exists"},
				{"get_export", args{"how": "whole", "save_to": "../escaped"}, "cannot use the file"},
				{"get_export", args{"how": "missing", "save_to": "missing"}, `"status":404`},
				{"get_export", args{"how": "cut", "save_to": "cut"}, "broke off"},
			} {
				if got := call(tt.tool, tt.arguments); !strings.Contains(got, tt.want) {
					t.Errorf("%s %v: %.300s, want %s", tt.tool, tt.arguments, got, tt.want)
				}
			}
			if saved, _ := os.ReadFile(filepath.Join(dir, "out/e.zip")); !bytes.Equal(saved, export) {
				t.Errorf("the download has %d bytes", len(saved))
			}
			for _, left := range []string{"box/missing", "box/cut", "escaped"} {
				if _, err := os.Stat(filepath.Join(outer, left)); err == nil {
					t.Errorf("%s was left behind", left)
				}
			}
			var shown string
			for _, tool := range c.Tools() {
				shown += string(tool.InputSchema)
			}
			if name == "search" {
				r, _ := c.Call(t.Context(), "describe_tool", args{"name": "get_export"})
				shown = r.Text()
			}
			if !strings.Contains(shown, `"save_to"`) || !strings.Contains(shown, dir) {
				t.Errorf("the agent is shown %s", shown)
			}
		})
	}
}

func TestAFileThatCouldNeverBeHeldIsTooLarge(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(storage))
	defer upstream.Close()
	svc, err := forwarded("testdata/files.yaml", upstream.URL)
	if err != nil {
		t.Fatal(err)
	}
	web, err := listen(svc, api.Options{Policy: adminPolicy, MaxBodyBytes: 1 << 30, MaxBufferedBytes: 16 * 300_000})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	c, err := connectWithFiles(t, []string{"lockstep", "mcp", "--url", web.URL}, filepath.Join(t.TempDir(), "box"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Call(t.Context(), "put_raw", map[string]string{"body": "file:a b.bin"}); err != nil {
		t.Errorf("a file of the largest size: %v", err)
	}
	_, err = c.Call(t.Context(), "put_raw", map[string]string{"body": "file:huge"})
	wantError(t, err, `"status":413`, `"limit":300000`)
}

func TestSeveralFilesKeepTheirNamesAndAFileListedAsJSONIsSaved(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ParseMultipartForm(1<<20) == nil {
			for _, f := range r.MultipartForm.File["docs"] {
				fmt.Fprintf(w, "%s;", f.Filename)
			}
		}
	}))
	defer upstream.Close()
	spec := filepath.Join(t.TempDir(), "swagger.yaml")
	if err := os.WriteFile(spec, []byte(`swagger: "2.0"
paths:
  /docs:
    get: {produces: [application/json], responses: {200: {description: d, schema: {type: file}}}}
    post:
      consumes: [multipart/form-data]
      parameters: [{name: docs, in: formData, type: array, collectionFormat: multi, items: {type: file}}]
`), 0o600); err != nil {
		t.Fatal(err)
	}
	command := []string{"lockstep", "serve", "--stdio", "--spec", spec, "--upstream", upstream.URL}
	c, err := connectWithFiles(t, command, filepath.Join(t.TempDir(), "box"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	r, err := c.Call(t.Context(), "post_docs", map[string]any{"docs": []string{"file:t.csv", "aGk=", "file:a b.bin"}})
	if err != nil || r.Text() != "t.csv;docs;a b.bin;" {
		t.Errorf("the upload gave %+v, %v", r, err)
	}
	r, err = c.Call(t.Context(), "get_docs", map[string]any{"save_to": "new"})
	if err != nil || !strings.Contains(r.Text(), `"saved":"new"`) {
		t.Errorf("the download gave %+v, %v", r, err)
	}
}

func connectWithFiles(t *testing.T, command []string, dir string) (api.Client, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{
		"a b.bin": export[:300_000], "t.csv": []byte("a,é\n"), "huge": export, "../outside": []byte("secret"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	opts := api.ClientOptions{Env: []string{"GORACE=atexit_sleep_ms=0", "LOCKSTEP_TOKEN=" + token}}
	return api.ConnectStdio(t.Context(), append(command, "--write", "--files", dir), opts)
}
