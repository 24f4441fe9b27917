package result

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// newCall returns the call of a tool over an operation with the given responses.
func newCall(readOnly bool, responses ...surface.Response) *Call {
	op := &surface.Operation{ReadOnly: readOnly, Responses: responses}
	tool := &surface.Tool{Name: "t", ReadOnly: readOnly}
	return &Call{Tool: tool, Request: &call.Request{Operation: op}, Forwarded: true}
}

func record(rec *Recorder, status int, contentType, body string, header ...string) *Recorder {
	rec.Header().Set("Content-Type", contentType)
	for i := 0; i < len(header); i += 2 {
		rec.Header().Set(header[i], header[i+1])
	}
	rec.WriteHeader(status)
	_, _ = io.WriteString(rec, body)
	return rec
}

func (c *Call) answered(status int, contentType, body string, header ...string) *Result {
	return c.Result(record(NewRecorder(1<<20), status, contentType, body, header...))
}

// expect wants the JSON or the text of a result, whole or, for a want between
// dots, in part. It also wants the encoded result to be strictly valid.
func expect(t *testing.T, r *Result, want string) {
	t.Helper()
	got := string(r.Structured) + string(r.Text)
	part, partial := strings.CutPrefix(want, "...")
	if got != want && (!partial || !strings.Contains(got, part)) {
		t.Errorf("got  %.1000s\nwant %s", got, want)
	}
	if encoded := append(r.AppendMembers([]byte("{")), '}'); !jsontext.Value(encoded).IsValid() {
		t.Errorf("clients would refuse %.1000s", encoded)
	}
}

func building(pointer string) surface.Response {
	member := surface.Template{Name: "id", From: &surface.Expr{Source: surface.FromResponseBody, Name: pointer}}
	build := &surface.Template{Members: []surface.Template{member}}
	return surface.Response{Status: "200", Result: &surface.Result{Build: build}}
}

func TestBuildNeedsTheWholeBody(t *testing.T) {
	read, write := newCall(true, building("/id")), newCall(false, building("/id"))
	for _, body := range []string{`{"id": 7, "x": `, `{"id":7}{`, `<html>`} {
		for _, contentType := range []string{"application/json", "text/html", ""} {
			expect(t, read.answered(200, contentType, body), `..."code":"bad_gateway"`)
			expect(t, write.answered(200, contentType, body), `..."code":"outcome_unknown"`)
		}
	}
	expect(t, read.answered(200, "application/json", "\ufeff"+`{"id":7}`), `{"id":7}`)
	expect(t, read.answered(200, "text/plain", `{"id": 7}`), `{"id":7}`)
	expect(t, read.answered(200, "application/json; charset=latin1", "{\"id\":\"\xe9\"}"), `{"id":"é"}`)
	expect(t, read.answered(200, "application/json", `{"x":1e999,"x":2,"id":7.10}`), `{"id":7.10}`)
}

func TestBrokenCharactersAreReplaced(t *testing.T) {
	const want = "{\"id\":\"a\ufffdb\"}"
	keep := surface.Response{Status: "200", Result: &surface.Result{Keep: []string{"id"}}}
	for _, broken := range []string{`\ud83d`, `\uDE00`, "\xff"} {
		body := `{"id":"a` + broken + `b"}`
		for _, c := range []*Call{newCall(true), newCall(false), newCall(true, keep), newCall(true, building("/id"))} {
			expect(t, c.answered(200, "application/json", body), want)
			expect(t, c.answered(200, "", body), want)
			expect(t, c.answered(404, "application/json", body), `{"status":404,"error":`+want+`}`)
		}
		r := newCall(true).answered(200, "application/json", `{"`+broken+`":"\ud83d\ude00"}`, "Link", "\xff")
		expect(t, r, "{\"\ufffd\":\"😀\",\"_headers\":{\"Link\":\"\ufffd\"}}")
	}
}

func TestOnlyFourTypesAreImages(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	for _, tt := range []struct{ contentType, body, want string }{
		{"image/png", png, `{"type":"image","mimeType":"image/png"`},
		{"IMAGE/GIF; x=1", "GIF89a\x00", `{"type":"image","mimeType":"image/gif"`},
		{"image/jpg", "\xff\xd8\xff", `{"type":"image","mimeType":"image/jpeg"`},
		{"image/webp", png, `{"type":"image","mimeType":"image/png"`},
		{"image/png", "<html>sign in", `{"type":"resource"`},
		{"image/png", " <svg/>", `{"type":"resource"`},
		{"image/jpeg", `{"error":"gone"}`, `{"type":"resource"`},
		{"image/svg+xml", "<svg/>", `{"type":"text","text":"<svg/>"}`},
		{"image/tiff", "II*\x00", `{"type":"resource"`},
		{"image/bmp", "BM\x00", `{"type":"resource"`},
	} {
		got := string(newCall(true).answered(200, tt.contentType, tt.body).AppendMembers(nil))
		if !strings.HasPrefix(got, `"content":[`+tt.want) {
			t.Errorf("%s: got %s, want %s", tt.contentType, got, tt.want)
		}
	}
}

func BenchmarkForwardedResult(b *testing.B) {
	c := newCall(true)
	const item = `{"id":12345,"name":"A name of some length","tags":["a","b"],"price":1.5}`
	body := "[" + strings.Repeat(item+",", 10) + "0]\n"
	var reply []byte
	for b.Loop() {
		r := c.Result(record(c.NewRecorder(nil), 200, "application/json", body))
		if r.Fits(1 << 20) {
			reply = r.AppendMembers(reply[:0])
		}
		r.Release()
	}
}

func TestTheTextCopyIsQuotedAsAnyString(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	characters := []rune("\"\"\\a#]¢ܢ\b\v\n\x01")
	for range 500 {
		var text []byte
		for range random.IntN(40) {
			text = utf8.AppendRune(text, characters[random.IntN(len(characters))])
		}
		object := jsonval.AddMember([]byte("{}"), "a", jsonval.AppendString(nil, text))
		if got, want := appendQuotedJSON(nil, object), jsonval.AppendString(nil, object); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
