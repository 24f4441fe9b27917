package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

var errNoFileAsked = errors.New("the server sent a file that was not asked for")

// attach adds to req the files that a call names. The server knows which of its
// arguments take files, and refuses one whose file did not come.
func (b *bridge) attach(req *http.Request, m *message) {
	req.Header.Set(files.Header, "true")
	if m.method != methodCallTool {
		return
	}
	opened := map[string]io.ReadCloser{}
	b.openNamed(jsonval.Get(m.params, "arguments"), opened, 0)
	if len(opened) == 0 {
		return
	}
	body, out := io.Pipe()
	parts := multipart.NewWriter(out)
	req.Header.Set("Content-Type", files.Multipart+"; boundary="+parts.Boundary())
	req.Body, req.GetBody, req.ContentLength = body, nil, -1
	go func() {
		err := writePart(parts, "", bytes.NewReader(m.body))
		for name, f := range opened {
			if err == nil {
				err = writePart(parts, name, f)
			}
			f.Close()
		}
		if err == nil {
			err = parts.Close()
		}
		out.CloseWithError(err)
	}()
}

func writePart(parts *multipart.Writer, name string, content io.Reader) error {
	part, err := parts.CreatePart(textproto.MIMEHeader{files.NameHeader: {url.QueryEscape(name)}})
	if err == nil {
		_, err = io.Copy(part, content)
	}
	return err
}

// maxFileDepth is how deep within the arguments a file may be named.
const maxFileDepth = 16

func (b *bridge) openNamed(value []byte, opened map[string]io.ReadCloser, depth int) {
	if depth > maxFileDepth || !bytes.Contains(value, []byte(files.Prefix)) {
		return
	}
	if name, ok := strings.CutPrefix(jsonval.String(value), files.Prefix); ok && opened[name] == nil {
		if f, err := b.Files.Open(name); err == nil {
			opened[name] = f
		}
	}
	for _, member := range jsonval.Members(value) {
		b.openNamed(member, opened, depth+1)
	}
	for element := range jsonval.Elements(value) {
		b.openNamed(element, opened, depth+1)
	}
}

// A download is the file that a call is to be saved in.
type download struct {
	files.Download
	received bool
}

// exchangeSaving is [bridge.exchange] for a message that may name a download.
// The file is made first, so that a bad name costs no call.
func (b *bridge) exchangeSaving(ctx context.Context, m *message) ([]byte, error) {
	arguments := jsonval.Get(m.params, "arguments")
	name := cmp.Or(jsonval.String(arguments, files.SaveTo), jsonval.String(arguments, "arguments", files.SaveTo))
	if m.method != methodCallTool || name == "" {
		result, err := b.exchange(ctx, m)
		// Where the server describes its tools, it leaves a place for the directory's path.
		if m.method == methodListTools || jsonval.String(m.params, "name") == wire.ToolDescribe {
			path := quote(b.Files.Path)
			result = bytes.ReplaceAll(result, []byte(files.Placeholder), path[1:len(path)-1])
		}
		return result, err
	}
	file, err := b.Files.Create(name)
	if err != nil {
		return nil, refuse("%v", err)
	}
	m.download = &download{Download: file}
	result, err := b.exchange(ctx, m)
	keep := m.download.received && result != nil && !isTrue(result, "isError")
	if err := file.End(keep); err != nil && keep {
		return nil, m.lost(fault.ServiceUnavailable, "the answer could not be saved: %v", err)
	}
	return result, err
}

// receive saves the first part of a response, and returns the answer in its second.
func (d *download) receive(resp *http.Response, limit int64) ([]byte, error) {
	if d == nil {
		return nil, errNoFileAsked
	}
	_, parameters, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	parts := multipart.NewReader(resp.Body, parameters["boundary"])
	part, err := parts.NextRawPart()
	if err == nil {
		_, err = io.Copy(d, part)
	}
	if err == nil {
		part, err = parts.NextRawPart()
	}
	if err != nil {
		return nil, err
	}
	d.received = true
	return readAnswer(part, -1, limit)
}
