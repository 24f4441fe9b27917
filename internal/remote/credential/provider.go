package credential

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// maxTokenBytes bounds a token file and the output of a helper program.
const maxTokenBytes = 64 << 10

// fileLife is how long a token file's content is used before it is read again.
// Not every server answers 401 to a token that has been replaced.
const fileLife = time.Second

// Auth is the `auth` of a configuration file: where a token comes from.
type Auth struct {
	// Provider is "anonymous", "token" or "exec".
	Provider string       `yaml:"provider"`
	Source   *TokenSource `yaml:"source"`
	Command  []string     `yaml:"command"`
	// Timeout is a duration, or a number of seconds.
	Timeout string `yaml:"timeout"`
}

// A TokenSource is where the provider "token" reads. One member is set.
type TokenSource struct {
	Env   string    `yaml:"env"`
	File  string    `yaml:"file"`
	Store *struct{} `yaml:"store"`
}

// A Site is the setting in which an [Auth] is used.
type Site struct {
	// Endpoint is the URL that the token goes to.
	Endpoint string
	// Dir is the directory that a relative file name starts from.
	Dir string
	// Slot is where `source: {store: {}}` reads.
	Slot Slot
	// Warn, if set, is told of a token file that has gone bad while its last token is in use.
	Warn func(error)
}

// Stored reports whether the token is one saved by `credentials set`.
func (a Auth) Stored() bool { return a.Provider == "token" && a.Source != nil && a.Source.Store != nil }

// Open checks a and returns its source. A variable or a stored token is read
// now; a file is read, and a program run, when a token is first needed.
func (a Auth) Open(site Site) (*Source, error) {
	if a.Provider != "exec" && (a.Command != nil || a.Timeout != "") {
		return nil, errors.New("auth: command and timeout belong to the provider exec")
	}
	if a.Provider != "token" && a.Source != nil {
		return nil, errors.New("auth: source belongs to the provider token")
	}
	switch a.Provider {
	case "anonymous":
		return &Source{Advice: "no credential is sent, as the provider is anonymous"}, nil
	case "exec":
		return fromProgram(a.Command, a.Timeout, site.Endpoint)
	case "token":
		return a.Source.open(site)
	}
	return nil, fmt.Errorf("auth: provider is %q; it must be anonymous, token or exec", a.Provider)
}

func (s *TokenSource) open(site Site) (*Source, error) {
	switch {
	case s == nil:
	case s.Env != "" && s.File == "" && s.Store == nil:
		return FromEnv(s.Env)
	case s.Env == "" && s.File != "" && s.Store == nil:
		return fromFile(textfile.Resolve(site.Dir, s.File), site.Warn), nil
	case s.Env == "" && s.File == "" && s.Store != nil:
		return site.Slot.open(site.Endpoint)
	}
	return nil, errors.New("auth: source must be exactly one of {env: NAME}, {file: PATH} and {store: {}}")
}

// FromEnv returns a source of the token that the variable name holds now.
func FromEnv(name string) (*Source, error) {
	value, err := clean(os.Getenv(name))
	if err != nil {
		return nil, fmt.Errorf("variable %s: %w", name, err)
	}
	advice := fmt.Sprintf("the token was read from %s at start: change the variable and restart", name)
	return &Source{Advice: advice, current: Token{Value: value}}, nil
}

func fromFile(path string, warn func(error)) *Source {
	if warn == nil {
		warn = func(error) {}
	}
	return &Source{
		stale:  warn,
		Advice: fmt.Sprintf("the token file %s is read again for the next request", path),
		fetch: func(context.Context) (Token, error) {
			f, err := os.Open(path)
			if err != nil {
				return Token{}, fault.New(fault.Unauthorized, "cannot read the token file: %v", err)
			}
			defer f.Close()
			value, err := ReadToken(f)
			if err != nil {
				return Token{}, fault.New(fault.Unauthorized, "token file %s: %v", path, err)
			}
			return Token{Value: value, renew: time.Now().Add(fileLife)}, nil
		},
	}
}

// ReadToken reads a text that holds one token, less one trailing newline.
func ReadToken(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.Decode(r), maxTokenBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > maxTokenBytes {
		return "", fmt.Errorf("the token is over %d bytes", maxTokenBytes)
	}
	return clean(string(text))
}

// clean returns a token as it will appear in a header, which has no place for a
// line ending or for blanks around it.
func clean(value string) (string, error) {
	value = strings.Trim(strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r"), " \t")
	switch {
	case value == "":
		return "", errors.New("the token is missing or empty")
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("the token holds a line break or another control character")
	}
	return value, nil
}
