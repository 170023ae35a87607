package memory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory/internal/words"
)

// readLanguages returns the languages that the agent's settings add. A fault in the setting is a warning, since search works without it.
func readLanguages(l *ledger.Ledger) (languages []string) {
	files, ok := l.Store().(interface{ ReadFile(string) ([]byte, error) })
	if !ok {
		return nil
	}
	text, _ := files.ReadFile(layout.Config)
	if !strings.Contains(string(text), "languages") {
		return nil
	}
	var settings struct{ Memory struct{ Languages []string } }
	if err := toml.Unmarshal(envelope.TrimBOM(text), &settings); err != nil {
		l.Warn(fmt.Sprintf(`%s is not TOML with a list such as languages = ["german"] under [memory], so no language is added`, layout.Config))
		return nil
	}
	for _, name := range settings.Memory.Languages {
		language, known := words.Language(name)
		if !known {
			l.Warn(fmt.Sprintf("%s names the language %.40q, which is none of %s", layout.Config, name, strings.Join(words.Languages(), ", ")))
		} else if language != "" {
			languages = append(languages, language)
		}
	}
	slices.Sort(languages)
	return slices.Compact(languages)
}
