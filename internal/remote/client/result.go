package client

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// A Result is a tool's answer.
type Result struct {
	// Structured is the answer as JSON, or nil if it is only text or bytes.
	Structured jsontext.Value
	// Content holds the text, images and files. Structured has a text copy here.
	Content []Content
	// Raw is the whole tools/call result.
	Raw jsontext.Value
	// Route is nil unless a route sent the answer.
	Route *Response

	refused bool
}

// A Content is one block of a result.
type Content struct {
	// Type is "text", "image", "audio", "resource" or "resource_link".
	Type      string
	Text      string
	MediaType string
	Data      []byte
}

// Decode stores the structured answer in v as encoding/json would, except that
// a number in an interface value is a json.Number.
func (r *Result) Decode(v any) error {
	if r.Structured == nil {
		return errors.New("the result has no structured content")
	}
	decoder := stdjson.NewDecoder(bytes.NewReader(r.Structured))
	decoder.UseNumber()
	return decoder.Decode(v)
}

// Text returns the text of the content, a line to each block.
func (r *Result) Text() string {
	var texts []string
	for _, c := range r.Content {
		if c.Text != "" {
			texts = append(texts, c.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// A RefusalError is a server's no. It is an error so that it cannot be taken
// for an empty answer.
type RefusalError struct {
	Tool string
	// Status and Code are zero unless the refusal states them.
	Status int
	Code   fault.Code
	// Result holds the refusal as text.
	Result *Result
}

func (e *RefusalError) Error() string {
	return fmt.Sprintf("%s was refused: %s", e.Tool, e.Result.Text())
}

// fromResult ends the use of a result that was made in this process.
func fromResult(made *result.Result) (*Result, error) {
	defer made.Release()
	return fromWire(append(made.AppendMembers([]byte("{")), '}'))
}

// fromWire reads a tools/call result.
func fromWire(raw jsontext.Value) (*Result, error) {
	type block struct {
		Text      string `json:"text"`
		MediaType string `json:"mimeType"`
		Data      []byte `json:"data"`
		Blob      []byte `json:"blob"`
	}
	var wire struct {
		Content []struct {
			block
			Type     string `json:"type"`
			Resource *block `json:"resource"`
		} `json:"content"`
		Structured jsontext.Value `json:"structuredContent"`
		IsError    bool           `json:"isError"`
	}
	// Other servers may write what any JSON library would.
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err := json.Unmarshal(raw, &wire, lenient); err != nil {
		return nil, fmt.Errorf("the result is unreadable: %w", err)
	}
	r := &Result{Raw: raw, refused: wire.IsError}
	if wire.Structured.Kind() != 'n' {
		r.Structured = wire.Structured
	}
	for _, c := range wire.Content {
		b := cmp.Or(c.Resource, &c.block)
		r.Content = append(r.Content, Content{c.Type, b.Text, b.MediaType, append(b.Data, b.Blob...)})
	}
	return r, nil
}

func newRefusal(tool string, r *Result) *RefusalError {
	// Other servers word their refusals as they like.
	stated := []byte(r.Text())
	status, _ := strconv.Atoi(string(jsonval.Get(stated, "status")))
	code := fault.Code(jsonval.String(stated, "error", "code"))
	return &RefusalError{Tool: tool, Status: status, Code: code, Result: r}
}
