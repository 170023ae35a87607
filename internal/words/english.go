package words

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

var stopWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		a an the this that these those some any each every all both either such other another own same
		i me my mine myself we us our ours ourselves you your yours yourself yourselves
		he him his himself she her hers herself it its itself they them their theirs themselves
		what which who whom whose when where why how whether
		am is are was were be been being have has had having do does did doing
		will would shall should can cannot could may might must
		about above after against among at before below between by during for from in into of off on onto
		out over through to toward towards under until up upon with within without down
		and but or nor so if then than because as while although though
		again also ever here there just more most much many no not now once only too very
		и в во на с со к по о об от до за из у а но не что как это где когда для ли бы же
		في من على إلى عن ما هل أين متى של את על עם מה איפה`) {
		set[word] = true
	}
	return set
})

// Exceptions lists the words that no rule about endings covers: the stop words, and the irregular forms.
func Exceptions() []string {
	return slices.Concat(slices.Sorted(maps.Keys(stopWords())), slices.Sorted(maps.Keys(irregular())))
}

func isStop(word string) bool { return stopWords()[word] }

// irregular has the forms that no stemmer joins, each after its plain form. Forms
// that are as often another word, such as left, bit, rose and saw, are not here.
var irregular = sync.OnceValue(func() map[string]string {
	forms := map[string]string{}
	for group := range strings.SplitSeq(`
		arise arose arisen, become became, begin began begun, bend bent, blow blew blown, break broke broken,
		bring brought, build built, buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug,
		draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
		fight fought, find found, fly flew flown, forbid forbade forbidden, forget forgot forgotten, freeze froze frozen,
		get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden,
		hold held, keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made, mean meant,
		meet met, override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rerun reran,
		rewrite rewrote rewritten, ride rode ridden, run ran, say said, see seen, seek sought, sell sold, send sent,
		shake shook shaken, shoot shot, show shown, shrink shrank shrunk, sing sang sung, sit sat, sleep slept,
		speak spoke spoken, spend spent, spin spun, stand stood, steal stole stolen, stick stuck, strike struck,
		swim swam swum, take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown,
		understand understood, undo undid undone, wake woke woken, wear wore worn, win won, withdraw withdrew withdrawn,
		write wrote written, analysis analyses, child children, criterion criteria, foot feet, hypothesis hypotheses,
		index indices, man men, matrix matrices, mouse mice, person people, tooth teeth, vertex vertices, woman women,
		fail failure failures`, ",") {
		list := strings.Fields(group)
		for _, form := range list[1:] {
			forms[form] = list[0]
		}
	}
	return forms
})

func regular(word string) string {
	if plain, ok := irregular()[word]; ok {
		return plain
	}
	return word
}
