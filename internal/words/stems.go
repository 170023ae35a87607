package words

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

type stemmer func(*snowballstem.Env) bool

func (s stemmer) stem(word string) string {
	env := snowballstem.NewEnv(word)
	s(env)
	return env.Current()
}

// latin has the languages that their script does not tell apart, so that a setting must name them.
var latin = map[string]struct {
	code string
	stemmer
}{
	"danish": {"da", danish.Stem}, "dutch": {"nl", dutch.Stem}, "finnish": {"fi", finnish.Stem}, "french": {"fr", french.Stem},
	"german": {"de", german.Stem}, "hungarian": {"hu", hungarian.Stem}, "irish": {"ga", irish.Stem}, "italian": {"it", italian.Stem},
	"norwegian": {"no", norwegian.Stem}, "portuguese": {"pt", portuguese.Stem}, "romanian": {"ro", romanian.Stem},
	"spanish": {"es", spanish.Stem}, "swedish": {"sv", swedish.Stem}, "turkish": {"tr", turkish.Stem},
}

// Languages lists the languages that a [Splitter] can be given.
func Languages() []string { return slices.Sorted(maps.Keys(latin)) }

// Language returns the language with a name or a two-letter code. It is empty for a known one that needs no setting.
func Language(name string) (language string, known bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	for language, l := range latin {
		if name == language || name == l.code {
			return language, true
		}
	}
	return "", slices.Contains(strings.Fields("english en russian ru arabic ar tamil ta greek el hebrew he hindi hi korean ko japanese ja chinese zh thai th"), name)
}

// The affixes of the scripts that the stemmers do not cover, the longest first.
var (
	arabicArticles = strings.Fields("وبال وال بال كال فال ولل لل ال")
	hebrewPrefixes = strings.Fields("וכש ושה ומה כשה וה וב ול ומ שה שב של מה כש ה ב ל ו מ ש כ")
	hebrewEndings  = strings.Fields("ים ות ה")
	greekEndings   = strings.Fields("ματων ματοσ ματα ουσ εων εισ οσ ου ων οι ησ ασ εσ μα α η ο ε ι")
	hindiEndings   = strings.Fields("ियों ियाँ ियां ाओं ाएँ ाएं ों ें ा े ी ि")
)

// stems returns the stem of a word in lower case, and any other forms that it may have.
func stems(word string, languages []string) (stem string, forms []string) {
	first, _ := utf8.DecodeRuneInString(word)
	switch {
	case strings.ContainsFunc(word, unicode.IsDigit):
		return word, nil
	case unicode.Is(unicode.Latin, first):
		for _, language := range languages {
			forms = append(forms, latin[language].stem(word))
		}
		word = asTerm(word)
		if isASCII(word) {
			word = stemmer(english.Stem).stem(regular(word))
		}
		return word, forms
	case unicode.Is(unicode.Cyrillic, first):
		return stemmer(russian.Stem).stem(strings.NewReplacer("ё", "е", "\u0301", "").Replace(word)), nil
	case unicode.Is(unicode.Tamil, first):
		return stemmer(tamil.Stem).stem(word), nil
	case unicode.Is(unicode.Arabic, first):
		bare := trimAffix(unaccented(word), arabicArticles, strings.CutPrefix, 2)
		return bare, []string{stemmer(arabic.Stem).stem(bare), stemmer(arabic.Stem).stem(word)}
	case unicode.Is(unicode.Hebrew, first):
		return hebrewStems(unaccented(word))
	case unicode.Is(unicode.Greek, first):
		return trimAffix(unaccented(word), greekEndings, strings.CutSuffix, 3), nil
	case unicode.Is(unicode.Devanagari, first):
		return trimAffix(word, hindiEndings, strings.CutSuffix, 3), nil
	}
	return word, nil
}

// hebrewStems keeps the word whole as well, since its first letter may be its own.
func hebrewStems(word string) (stem string, forms []string) {
	singular := func(word string) string {
		return strings.NewReplacer("ך", "כ", "ם", "מ", "ן", "נ", "ף", "פ", "ץ", "צ").Replace(trimAffix(word, hebrewEndings, strings.CutSuffix, 3))
	}
	for _, prefix := range hebrewPrefixes {
		if rest := trimAffix(word, []string{prefix}, strings.CutPrefix, 3); rest != word {
			forms = append(forms, singular(rest))
		}
	}
	return singular(word), forms
}

// trimAffix cuts off the first affix that leaves enough characters.
func trimAffix(word string, affixes []string, cut func(word, affix string) (string, bool), least int) string {
	for _, affix := range affixes {
		if rest, ok := cut(word, affix); ok && utf8.RuneCountInString(rest) >= least {
			return rest
		}
	}
	return word
}

var elided = strings.Fields("l d j m n s t c qu un dell all dall nell sull")

// isElided reports a French or Italian article that an apostrophe joins to the next word.
func isElided(word, rest string) bool {
	return (strings.HasPrefix(rest, "'") || strings.HasPrefix(rest, "’")) && slices.Contains(elided, strings.ToLower(word))
}
