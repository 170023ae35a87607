package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
)

// Configured returns the languages that the agent's settings add. A fault in the setting is a warning, since search works without it.
func Configured(store eventlog.Reader, warn func(string)) (languages []string) {
	files, ok := store.(eventlog.ContentReader)
	if !ok {
		return nil
	}
	text, _ := files.ReadFile(layout.Config)
	if !strings.Contains(string(text), "languages") {
		return nil
	}
	var settings struct{ Memory struct{ Languages []string } }
	if err := toml.Unmarshal(envelope.TrimBOM(text), &settings); err != nil {
		warn(fmt.Sprintf(`%s is not TOML with a list such as languages = ["german"] under [memory], so no language is added`, layout.Config))
		return nil
	}
	for _, name := range settings.Memory.Languages {
		language, known := Language(name)
		if !known {
			warn(fmt.Sprintf("%s names the language %.40q, which is none of %s", layout.Config, name, strings.Join(Languages(), ", ")))
		} else if language != "" {
			languages = append(languages, language)
		}
	}
	slices.Sort(languages)
	return slices.Compact(languages)
}
