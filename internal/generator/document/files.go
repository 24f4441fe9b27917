package document

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/core/wire"
)

// locateFile returns the path of the file that a reference in from names.
func (l *loader) locateFile(from *source, file string) (string, error) {
	if u, err := url.Parse(file); err != nil || u.Scheme == "" && u.Host == "" {
		if strings.HasPrefix(file, "/") {
			return "", errors.New("a reference must be a relative path")
		}
		return filepath.Join(filepath.Dir(from.name), filepath.FromSlash(wire.Unescape(file))), nil
	}
	longest := ""
	for prefix := range l.opts.RefMap {
		rest, ok := strings.CutPrefix(file, prefix)
		whole := rest == "" || strings.HasPrefix(rest, "/") || strings.HasSuffix(prefix, "/")
		if ok && whole && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	if longest == "" {
		return "", errURL
	}
	return filepath.Join(l.opts.RefMap[longest], filepath.FromSlash(wire.Unescape(file[len(longest):]))), nil
}

var (
	errURL     = errors.New("a reference never reaches a URL")
	errOutside = errors.New("it is outside the document's directory")
)

// open returns the file that a reference names. A file that cannot be read gives
// nil, and is reported once.
func (l *loader) open(ref *Node, file string) *source {
	name, err := l.locateFile(ref.src.base, file)
	var src *source
	if err == nil {
		src, err = l.read(name)
	}
	if err == nil {
		return src
	}
	// A warning that no operation depends on the file must not stand for an error.
	key := cmp.Or(name, file)
	if wasVital, reported := l.unreadable[key]; reported && (wasVital || !l.vital) {
		return nil
	}
	l.unreadable[key] = l.vital
	fix := "keep every file that the document refers to under its directory"
	switch {
	case errors.Is(err, errURL):
		fix = "save a copy, and name it with --ref-map URL=PATH"
	case errors.Is(err, errOutside):
		fix = "move it there, or name a wider directory with --ref-root"
	}
	l.brokenReference(ref, fix, "cannot read %q: %v", file, err)
	return nil
}

func (l *loader) read(name string) (*source, error) {
	resolved, err := confine(l.dir, name)
	for _, root := range l.otherRoots {
		if errors.Is(err, errOutside) {
			resolved, err = confine(root, name)
		}
	}
	if err != nil || l.files[resolved] != nil {
		return l.files[resolved], err
	}
	if len(l.files) >= maxFiles {
		return nil, fmt.Errorf("the document has more than the limit of %d files", maxFiles)
	}
	before := len(l.problems)
	l.files[resolved], err = l.parse(name)
	if src := l.files[resolved]; src != nil && src.root == nil && l.opts.SkipBroken {
		for i := before; i < len(l.problems); i++ {
			l.problems[i].Warning = true // the references to it are broken, and no more
		}
	}
	return l.files[resolved], err
}

// confine returns the real path of a file that is, or is under, root.
func confine(root, name string) (string, error) {
	if !isWithin(root, name) {
		return "", errOutside
	}
	realRoot, err := realPath(root)
	if err != nil {
		return "", err
	}
	resolved, err := realPath(name)
	if err != nil {
		return "", err
	}
	if !isWithin(realRoot, resolved) {
		return "", errOutside
	}
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	return resolved, nil
}

func isWithin(root, name string) bool {
	root, rootErr := filepath.Abs(root)
	name, nameErr := filepath.Abs(name)
	rel, err := filepath.Rel(root, name)
	return cmp.Or(rootErr, nameErr, err) == nil && filepath.IsLocal(rel)
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.EvalSymlinks(name)
	}
	return name, withoutPath(err)
}

// A File is a text file that lies beside a document.
type File struct {
	// Name is relative to the document's directory, with forward slashes.
	Name string
	Text string
}

// Files returns the files that match a glob under the document's directory,
// sorted by name, with lines ending in "\n".
func (d *Document) Files(pattern string) ([]File, error) {
	dir := filepath.Dir(d.Path)
	if !filepath.IsLocal(filepath.FromSlash(pattern)) {
		return nil, errOutside
	}
	names, err := fs.Glob(os.DirFS(dir), path.Clean(pattern))
	slices.Sort(names)
	left := budget{bytes: maxBytes}
	files := make([]File, len(names))
	for i, name := range names {
		var text string
		resolved, err := confine(dir, filepath.Join(dir, name))
		if err == nil {
			text, err = left.readText(resolved)
		}
		if err == nil && !utf8.ValidString(text) {
			err = errors.New("the text is not valid UTF-8")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		d.Sources = append(d.Sources, filepath.Join(dir, name))
		files[i] = File{name, strings.ReplaceAll(text, "\r\n", "\n")}
	}
	return files, err
}
