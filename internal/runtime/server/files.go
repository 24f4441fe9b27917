package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// A directory holds an agent's files: a [files.Dir], or the one that a bridge lends.
type directory interface {
	// Read may stop once a file has passed the limit.
	Read(name string, limit int64) ([]byte, error)
	Create(name string) (files.Download, error)
}

type directoryKey struct{}

// newFilesHandler returns the handler for agents that have a directory, which
// each request's context holds.
func (c *catalog) newFilesHandler() *mcp.Handler {
	cfg := c.mcp.Config
	cfg.Execute, cfg.Listing.Edit = c.executeWithFiles, c.describeFiles
	cfg.MaxBatch = 1 // the calls of a batch would share one request's files
	return mcp.NewHandler(cfg)
}

// describeFiles returns a tool as an agent with a directory is shown it.
func (c *catalog) describeFiles(listed *surface.Tool) *surface.Tool {
	t := c.tools[listed.Name]
	if t == nil {
		return listed
	}
	shown, where := *listed, files.Placeholder
	if c.cfg.Files != nil {
		where = c.cfg.Files.Path
	}
	if name := t.textBody(); name != "" {
		shown.Description += "\n\n" + name + ` may be "file:NAME", a file in ` + where + "."
	} else if bytes.Contains(listed.Input, []byte(`"contentEncoding":"base64"`)) {
		shown.Description += "\n\n" + `In place of base64, give "file:NAME", a file in ` + where + "."
	}
	if t.downloads() {
		description := jsonval.AppendString(nil, "Save the answer as this new file in "+where+", unread.")
		schema := slices.Concat([]byte(`{"type":"string","description":`), description, []byte("}"))
		properties := jsonval.With(jsonval.Get(listed.Input, "properties"), files.SaveTo, schema)
		shown.Input = jsonval.With(listed.Input, "properties", properties)
	}
	return &shown
}

// textBody returns the name of the argument that is a whole body of text, if any.
func (t *tool) textBody() string {
	for _, a := range t.Routes[0].Arguments {
		if a.Target.Slot == surface.SlotBody && t.first.Body.Media[0].Kind == surface.MediaText {
			return a.Name
		}
	}
	return ""
}

// downloads reports whether t takes save_to: its answer may be something other
// than JSON, and the document holds nothing of it back from agents.
func (t *tool) downloads() bool {
	if len(t.Output) > 0 || len(t.Routes) > 1 || t.first.Stream || t.first.Method == http.MethodHead ||
		jsonval.Get(t.Input, "properties", files.SaveTo) != nil {
		return false
	}
	shaped := slices.ContainsFunc(t.first.Responses, func(r surface.Response) bool { return r.Result != nil })
	ok := t.first.Response(http.StatusOK)
	if shaped || ok == nil {
		return false
	}
	// Swagger has one schema for all that an operation produces, so a file may be listed as JSON.
	return len(ok.Schema) == 0 || string(jsonval.Get(ok.Schema, "type")) == `"string"`
}

func (c *catalog) executeWithFiles(ctx context.Context, sent *mcp.Call) *result.Result {
	tc := new(*sent) // a refusal may quote the call as it was sent
	t, dir := c.tools[tc.Tool.Name], ctx.Value(directoryKey{}).(directory)
	if bytes.Contains(tc.Arguments, []byte(files.Prefix)) {
		limit := min(cmp.Or(t.first.MaxBodyBytes, int64(c.cfg.MaxBodyBytes)), int64(c.cfg.MaxBufferedBytes/costOfFile))
		u := upload{dir: dir, limit: limit, left: limit}
		tc.Arguments = u.fill(t, tc.Arguments)
		if u.refusal != nil {
			return result.Refusal(u.refusal)
		}
	}
	name := jsonval.Unquote(jsonval.Get(tc.Arguments, files.SaveTo))
	if name == nil || !t.downloads() {
		return c.execute(ctx, tc)
	}
	tc.Arguments = jsonval.With(tc.Arguments, files.SaveTo, nil)
	if len(name) == 0 {
		return c.execute(ctx, tc)
	}
	return c.download(ctx, tc, dir, string(name))
}

// costOfFile is more than the budget counts for each byte of a file, which is held
// as it came, in base64 and decoded.
const costOfFile = 16

// An upload puts the files that a call names in place of their names. Together
// they may be as large as the body of the tool's route, if the server's budget can hold that.
type upload struct {
	dir         directory
	limit, left int64
	refusal     *fault.Error
}

func (u *upload) fill(t *tool, arguments []byte) []byte {
	for _, a := range t.Routes[0].Arguments {
		if a.Target.Slot != surface.SlotFilename || jsonval.Get(arguments, a.Name) != nil {
			continue
		}
		for _, content := range t.Routes[0].Arguments {
			if content.Target == (surface.Target{Slot: surface.SlotMember, Member: a.Target.Member}) {
				arguments = jsonval.With(arguments, a.Name, baseNames(jsonval.Get(arguments, content.Name)))
			}
		}
	}
	if name, named := fileName(jsonval.Get(arguments, t.textBody())); named && t.textBody() != "" {
		text := u.read(name)
		if !utf8.Valid(text) {
			u.refusal = cmp.Or(u.refusal, fault.New(fault.BadRequest, "the file %.200q is not UTF-8 text", name))
		}
		return jsonval.With(arguments, t.textBody(), jsonval.AppendString(nil, text))
	}
	return u.fillBase64(t.Input, arguments)
}

// baseNames returns the name of the file that a value names, the names for a list, or nil.
func baseNames(value []byte) []byte {
	if name, named := fileName(value); named {
		return jsonval.AppendString(nil, path.Base(name))
	}
	var names []any
	for item := range jsonval.Elements(value) {
		name, _ := jsonval.Decode(baseNames(item)) // base64 has none
		names = append(names, name)
	}
	if names == nil {
		return nil
	}
	return jsonval.Append(nil, names)
}

func fileName(value []byte) (string, bool) {
	return strings.CutPrefix(string(jsonval.Unquote(value)), files.Prefix)
}

// fillBase64 follows a published schema, which has no references, through a value.
func (u *upload) fillBase64(schema, value []byte) []byte {
	if schema == nil || !bytes.Contains(value, []byte(files.Prefix)) {
		return value
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		for branch := range jsonval.Elements(jsonval.Get(schema, union)) {
			value = u.fillBase64(branch, value)
		}
	}
	if name, named := fileName(value); named && string(jsonval.Get(schema, "contentEncoding")) == `"base64"` {
		return append(base64.StdEncoding.AppendEncode([]byte(`"`), u.read(name)), '"')
	}
	if value[0] == '[' {
		var items [][]byte
		for item := range jsonval.Elements(value) {
			items = append(items, u.fillBase64(jsonval.Get(schema, "items"), item))
		}
		return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
	}
	return jsonval.EditMembers(value, func(name string, member []byte) []byte {
		if property := jsonval.Get(schema, "properties", name); property != nil {
			return u.fillBase64(property, member)
		}
		return u.fillBase64(jsonval.Get(schema, "additionalProperties"), member)
	})
}

func (u *upload) read(name string) []byte {
	if u.refusal != nil {
		return nil
	}
	content, err := u.dir.Read(name, u.limit)
	u.left -= int64(len(content))
	switch refusal, refused := errors.AsType[*fault.Error](err); {
	case refused:
		u.refusal = refusal
	case err != nil:
		u.refusal = fault.New(fault.BadRequest, "%v", err)
	case u.left < 0:
		u.refusal = fault.TooLarge("request_body_bytes", u.limit, u.limit-u.left)
	}
	return content
}

// download runs a call whose answer goes into a file as it comes. It may take as
// long as a request by its route.
func (c *catalog) download(ctx context.Context, tc *mcp.Call, dir directory, name string) *result.Result {
	file, err := dir.Create(name)
	if err != nil {
		return result.Refusal(fault.New(fault.BadRequest, "%v", err))
	}
	ctx = c.tools[tc.Tool.Name].mount.isolate(ctx)
	working, stop := context.WithTimeout(ctx, c.cfg.RouteTimeout)
	defer stop()
	if !tc.Tool.ReadOnly {
		working = context.WithoutCancel(ctx)
	}
	s := &saver{file: file}
	tc.Shape, tc.Divert = nil, func(w http.ResponseWriter) http.ResponseWriter {
		s.ResponseWriter = w
		return s
	}
	r := c.runTool(working, tc)
	saved := s.saving && !r.IsError && s.err == nil
	switch err := cmp.Or(s.err, file.End(saved)); {
	case err != nil && tc.Tool.ReadOnly:
		return result.Refusal(fault.New(fault.ServiceUnavailable, "the answer could not be saved: %v", err))
	case err != nil:
		return result.Lost(r.Status, "it could not be saved: "+err.Error())
	case saved:
		summary := jsonval.With(r.Structured, "saved", jsonval.AppendString(nil, name))
		summary = jsonval.With(summary, "bytes", strconv.AppendInt(nil, s.size, 10))
		r.Structured = jsonval.With(summary, "media_type", jsonval.AppendString(nil, s.mediaType))
	}
	return r
}

// A saver turns the body of a success into a file, and passes on all else.
type saver struct {
	http.ResponseWriter
	file      io.Writer
	saving    bool
	mediaType string
	size      int64
	err       error
}

func (s *saver) WriteHeader(status int) {
	s.saving, s.mediaType = status/100 == 2, s.Header().Get("Content-Type")
	if s.saving {
		s.Header().Del("Content-Type")
		_, s.err = s.file.Write(nil) // even an empty answer is a file
	}
	s.ResponseWriter.WriteHeader(status)
}

func (s *saver) Write(p []byte) (int, error) {
	if !s.saving {
		return s.ResponseWriter.Write(p)
	}
	n, err := s.file.Write(p)
	s.size, s.err = s.size+int64(n), cmp.Or(s.err, err)
	return n, err
}
