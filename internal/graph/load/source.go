package load

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// maxSourceBytes is the largest CSV file.
const maxSourceBytes = 32 << 20

// A source is a file found under an allowed prefix. Its paths hold no links.
type source struct {
	uri, prefix, path string
	size              int64
}

// findSource checks a URI's prefix and then its file's metadata. Whether a file
// outside the prefixes exists does not show in the answer.
func findSource(allowed store.Sources, uri string) source {
	path, ok := localPath(uri)
	if !ok {
		model.Refuse("a CSV source is a file:// URI with an absolute path, not %q", uri)
	}
	s := source{uri: uri}
	if s.path, ok = resolve(path, maxLinks); ok {
		for _, prefix := range allowed {
			if dir, local := localPath(prefix); local {
				if dir, resolved := resolve(dir, maxLinks); resolved && within(dir, s.path) {
					s.prefix = dir
				}
			}
		}
	}
	if s.prefix == "" {
		model.Refuse("%s is not under one of the graph's sources", uri)
	}
	info, err := os.Stat(s.path)
	if s.check(err); !info.Mode().IsRegular() {
		s.check(errors.New("it is not a regular file"))
	}
	if s.size = info.Size(); s.size > maxSourceBytes {
		model.Abort(&model.LimitError{Resource: "csv_source_bytes", Limit: maxSourceBytes, Actual: s.size})
	}
	return s
}

func localPath(uri string) (string, bool) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.RawQuery != "" || u.Fragment != "" {
		return "", false
	}
	if u.Host != "" && u.Host != "localhost" {
		return "", false
	}
	path := filepath.FromSlash(u.Path)
	if len(path) > 0 && filepath.VolumeName(path[1:]) != "" {
		path = path[1:] // file:///C:/data
	}
	return filepath.Clean(path), filepath.IsAbs(path)
}

// maxLinks bounds a chain of links that leads nowhere, and maxPath a path's bytes.
const (
	maxLinks = 40
	maxPath  = 4096
)

// resolve follows the links in a path, even where its end is missing.
func resolve(path string, links int) (string, bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, true
	}
	if links == 0 || len(path) > maxPath || filepath.Dir(path) == path {
		return "", false
	}
	dir, ok := resolve(filepath.Dir(path), links-1)
	if !ok {
		return "", false
	}
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path, true
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return resolve(target, links/2)
}

func within(dir, path string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(path+separator, strings.TrimSuffix(dir, separator)+separator)
}

// receive copies the file, so that a slow disk holds up no writer and a growing file has an end.
// It opens it from its prefix, so that a link made since findSource cannot lead out of that.
func (s source) receive() *received {
	dir := s.prefix
	if dir == s.path {
		dir = filepath.Dir(dir)
	}
	file, err := os.OpenInRoot(dir, model.Must(filepath.Rel(dir, s.path)))
	s.check(err)
	defer file.Close()
	text, err := receive(io.LimitReader(file, maxSourceBytes+1))
	if s.check(err); text.size > maxSourceBytes {
		s.check(errors.Join(errors.New("it grew past the limit while it was read"), text.Close()))
	}
	return text
}

// check aborts with the 424 of a file that cannot be read. It does not say where links led.
func (s source) check(err error) {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		model.Abort(&model.Refusal{Code: "external_blob_source", Message: s.uri + " cannot be read: " + err.Error()})
	}
}
