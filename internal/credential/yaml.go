package credential

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// LoadYAML decodes a configuration file that holds [Auth] values into out. The
// file must state `version: 1`, and have no unknown field or duplicate key.
func LoadYAML(text []byte, out any) error {
	// The version comes first, as a later one may have fields unknown here.
	var header struct {
		Version int `yaml:"version"`
	}
	switch err := yaml.Load(text, &header); {
	case err != nil:
		return err
	case header.Version == 0:
		return errors.New("the file must state `version: 1`")
	case header.Version != 1:
		return fmt.Errorf("the file has version %d, and this lockstep reads version 1", header.Version)
	}
	return yaml.Load(text, out, yaml.WithKnownFields())
}
