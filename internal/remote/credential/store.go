package credential

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// storeVersion is the format of the files under a [Slot].
const storeVersion = 1

// An Owner is the kind of configuration entry that a token is stored for. It is
// spelt as the flag that selects one.
type Owner string

// The owners of stored tokens.
const (
	OwnerTarget  Owner = "target"
	OwnerProfile Owner = "profile"
)

// A Slot is the place of one stored token.
type Slot struct {
	// Home is lockstep's configuration directory.
	Home  string
	Owner Owner
	Name  string
}

// Stored is the content of a [Slot].
type Stored struct {
	Version int    `json:"version"`
	Token   string `json:"token"`
	// Endpoint is the only URL that the token may go to.
	Endpoint string `json:"endpoint"`
	// Generation is random, and differs for each write.
	Generation string `json:"generation"`
}

func (s Slot) String() string { return fmt.Sprintf("%s %q", s.Owner, s.Name) }

// SetCommand returns the command that fills the slot.
func (s Slot) SetCommand() string {
	return fmt.Sprintf("lockstep credentials set --%s %s --stdin", s.Owner, s.Name)
}

func (s Slot) base() string {
	return filepath.Join(s.Home, "credentials", string(s.Owner)+"-"+url.QueryEscape(s.Name))
}

func (s Slot) path() string { return s.base() + ".json" }

// cacheDir holds the tokens that the stored one was exchanged for.
func (s Slot) cacheDir() string { return s.base() + ".exchanged" }

// Read returns the stored token. The error for an empty slot is [fs.ErrNotExist].
func (s Slot) Read() (Stored, error) {
	data, err := os.ReadFile(s.path())
	if err != nil {
		return Stored{}, err
	}
	// The version is read alone, as a later format may give the rest other types.
	if version, _ := strconv.Atoi(string(jsonval.Get(data, "version"))); version > storeVersion {
		return Stored{}, fmt.Errorf("%s has format version %d, and this lockstep reads up to %d: upgrade lockstep",
			s.path(), version, storeVersion)
	}
	var stored Stored
	err = json.Unmarshal(data, &stored)
	if err != nil || stored.Version != storeVersion || stored.Token == "" || stored.Generation == "" {
		return Stored{}, fmt.Errorf("%s is damaged: run `%s --replace`", s.path(), s.SetCommand())
	}
	return stored, nil
}

// Write stores a token for endpoint under a new generation. A slot that is
// already filled is an error unless replace is set.
func (s Slot) Write(token, endpoint string, replace bool) error {
	if _, err := os.Lstat(s.path()); err == nil && !replace {
		return fmt.Errorf("%s already has a stored token; add --replace to overwrite it", s)
	}
	data, err := json.Marshal(Stored{storeVersion, token, endpoint, rand.Text()})
	if err != nil {
		return errors.New("the token is not UTF-8 text")
	}
	if err := writePrivate(s.path(), append(data, '\n')); err != nil {
		return err
	}
	return os.RemoveAll(s.cacheDir())
}

// Remove deletes the stored token and those it was exchanged for. The error for
// an empty slot is [fs.ErrNotExist].
func (s Slot) Remove() error {
	removed := os.Remove(s.path())
	if err := os.RemoveAll(s.cacheDir()); err != nil {
		return err
	}
	return removed
}

// open returns a source of the stored token, if that may go to endpoint.
func (s Slot) open(endpoint string) (*Source, error) {
	stored, err := s.Read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no token is stored: run `%s`", s.SetCommand())
	case err != nil:
		return nil, err
	case stored.Endpoint != endpoint:
		return nil, fmt.Errorf("the stored token is for the endpoint %s, not %s: run `%s --replace`",
			stored.Endpoint, endpoint, s.SetCommand())
	}
	advice := "replace the stored token with `" + s.SetCommand() + " --replace`, then restart"
	return &Source{Advice: advice, current: Token{Value: stored.Token}, generation: stored.Generation}, nil
}

// writePrivate replaces a file in one step, with one that only its owner can read.
func writePrivate(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".new-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
