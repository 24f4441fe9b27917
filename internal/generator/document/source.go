package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/generator/diag"
)

// The limits of a document, over all its files and overlays. GitHub's is 7 MB,
// with about 250,000 values nested 21 deep.
const (
	maxBytes  = 128 << 20 // also with YAML aliases and overlays expanded
	maxValues = 5_000_000 // likewise
	maxDepth  = 256
	maxFiles  = 20_000
	// maxChain bounds a run of references that lead only to one another.
	maxChain = 64
)

// A source is one file of a document.
type source struct {
	// name is the path as the user would type it.
	name string
	root *Node
	// base is the file that references written here are relative to: the file
	// itself, or for an overlay the document.
	base *source
	// ids holds the schemas by "$id", and by "#" and "$anchor", once one is wanted.
	ids map[string]*Node
	// enclosing, made with ids, gives each reference within a schema that has "$id",
	// "$defs" or "definitions" those schemas, outermost first.
	enclosing map[spot][]*Node
	// spellings holds the YAML scalars whose JSON differs, such as +1 and TRUE.
	spellings map[spot]string
	// marks gives the place of every markStep'th byte of JSON text.
	marks func() []spot
	text  string
}

// A spot is a line and column. In JSON, whose parser counts only bytes, line is
// zero and column is one more than the offset.
type spot struct{ line, column int32 }

const markStep = 1024

func (s spot) after(text string) spot {
	for _, c := range []byte(text) {
		if c == '\n' {
			s = spot{s.line + 1, 1}
		} else if utf8.RuneStart(c) {
			s.column++
		}
	}
	return s
}

func newSource(name, text string) *source {
	s := &source{name: name, text: text, spellings: map[spot]string{}}
	s.base = s
	s.marks = sync.OnceValue(func() []spot {
		marks := []spot{{1, 1}}
		for rest := text; len(rest) >= markStep; rest = rest[markStep:] {
			marks = append(marks, marks[len(marks)-1].after(rest[:markStep]))
		}
		return marks
	})
	return s
}

func offsetSpot(offset int) spot { return spot{column: int32(offset) + 1} }

func (s *source) position(at spot) diag.Position {
	if at.line == 0 && at.column > 0 {
		offset := min(int(at.column)-1, len(s.text))
		at = s.marks()[offset/markStep].after(s.text[offset-offset%markStep : offset])
	}
	return diag.Position{Filename: s.name, Line: int(at.line), Column: int(at.column)}
}

// A budget is what is left of the limits on size.
type budget struct{ bytes, values int }

func (b *budget) isSpent() bool { return b.bytes < 0 || b.values < 0 }

func (b *budget) spend(size budget) error {
	b.bytes, b.values = b.bytes-size.bytes, b.values-size.values
	switch {
	case b.bytes < 0:
		return fmt.Errorf("the document is larger than the limit of %d MiB", maxBytes>>20)
	case b.values < 0:
		return fmt.Errorf("the document has more than the limit of %d values", maxValues)
	}
	return nil
}

var errTooDeep = fmt.Errorf("the document is nested deeper than the limit of %d levels", maxDepth)

// readText returns a file's content as UTF-8.
func (b *budget) readText(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer f.Close()
	var text strings.Builder
	if info, err := f.Stat(); err == nil && info.Size() > int64(b.bytes) {
		return "", b.spend(budget{bytes: b.bytes + 1})
	} else if err == nil {
		text.Grow(int(info.Size()))
	}
	if _, err := io.Copy(&text, io.LimitReader(textfile.Decode(f), int64(b.bytes)+1)); err != nil {
		return "", withoutPath(err)
	}
	return text.String(), b.spend(budget{bytes: text.Len()})
}

func withoutPath(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such file")
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// parse reads a JSON or YAML file. It reports a fault in the text itself, and
// then returns a source with no root.
func (l *loader) parse(name string) (*source, error) {
	text, err := l.left.readText(name)
	if err != nil {
		return nil, err
	}
	src := newSource(name, text)
	if !utf8.ValidString(text) {
		offset := strings.IndexRune(text, utf8.RuneError) // which finds the first invalid byte
		l.problems.Errorf(src.position(offsetSpot(offset)), "save the file as UTF-8", "the text is not valid UTF-8")
		return src, nil
	}
	// JSON has a parser of its own because it is ten times as fast.
	yamlNamed := filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml"
	if strings.HasPrefix(strings.TrimSpace(text), "{") && (!yamlNamed || isJSON(text)) {
		src.root = l.parseJSON(src)
	} else {
		src.root = l.parseYAML(src)
	}
	return src, nil
}

// parseGiven is parse for a file that the user named. It reports every failure,
// and then returns nil.
func (l *loader) parseGiven(name string) *source {
	src, err := l.parse(name)
	if err != nil {
		l.problems.Errorf(diag.Position{Filename: name}, "", "%v", err)
	}
	if err != nil || src.root == nil {
		return nil
	}
	return src
}

// ReadData reads a JSON or YAML file that is not an API's description, with the
// same care for digits and positions. Its error is a [diag.List].
func ReadData(path string) (*Node, error) {
	l := newLoader(path, Options{})
	src := l.parseGiven(path)
	if err := l.problems.Err(); err != nil {
		return nil, err
	}
	return src.root, nil
}

// dropRepeats leaves one member for each key, and reports keys that are given
// two different values.
func (l *loader) dropRepeats(members []Member) []Member {
	const fewMembers = 48
	var index map[string]*Node
	if len(members) > fewMembers {
		index = make(map[string]*Node, len(members))
	}
	kept := Node{members: members[:0]}
	for _, m := range members {
		first := index[m.Key]
		if index == nil {
			first = kept.Get(m.Key)
		}
		switch {
		case first == nil:
			kept.members = append(kept.members, m)
			if index != nil {
				index[m.Key] = m.Value
			}
		case !first.Equal(m.Value):
			l.problems.Errorf(m.Value.KeyPos(), "remove one, or merge the two",
				"key %q is already given at %s", m.Key, first.KeyPos())
		}
	}
	return kept.members
}
