package chat

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"tally/internal/lex"
)

// attachedFile matches a name of WhatsApp's own making or a contact's card in any language, and other files in some.
var attachedFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x{200e}?(([A-Z]{3}-\d{8}-WA\d+\.\w*|.+\.vcf) \(.+\)|` +
		`.+\.\w{2,4} \((file attached|Datei angehängt|fichier joint|archivo adjunto|arquivo anexado|file allegato|bestand bijgevoegd|файл добавлен)\))$`)
})

func isAttachedFile(line []byte) bool {
	return bytes.HasSuffix(line, []byte(")")) && attachedFile().Match(line)
}

// isEditNote knows "<This message was edited>" in any language, as a sentence in angle brackets.
func isEditNote(text []byte) bool {
	first, _ := utf8.DecodeRune(text[1:])
	return isBracketed(text) && unicode.IsLetter(first) && !unicode.IsLower(first)
}

// isBracketed reports whether text is like "<Media omitted>" in any language, and not like "<grin>" or HTML.
func isBracketed(text []byte) bool {
	inner, found := bytes.CutPrefix(text, []byte("<"))
	return found && lex.Find(inner, 0, '>') == len(inner)-1 && !lex.ContainsAny(inner, "=", "<") &&
		bytes.ContainsFunc(inner, func(r rune) bool { return r == ' ' || r > unicode.MaxASCII })
}

// isPlaceholder reports whether a message's whole text is the app's: an attachment, a place or a deletion.
func isPlaceholder(text []byte) bool {
	const longest = 160
	if text = bytes.TrimFunc(text, isDecoration); len(text) == 0 || len(text) > longest {
		return false
	}
	if text[0] == '<' {
		return isBracketed(text)
	}
	if label, link, found := bytes.Cut(text, []byte(": ")); found {
		return bytes.Count(label, []byte(" ")) == 0 && lex.HasPrefix(link, "https://maps.google.com/?q=")
	}
	text = bytes.TrimRight(text, ".。।۔")
	return slices.Contains(placeholders(), lex.View(text)) || saysDeleted(text)
}

var placeholders = sync.OnceValue(func() []string {
	return strings.Split("null|image omitted|video omitted|audio omitted|sticker omitted|GIF omitted|document omitted|Contact card omitted|video note omitted|"+
		"live location shared|Waiting for this message|"+
		"This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|"+
		"Ce message a été supprimé|Vous avez supprimé ce message|Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje|"+
		"Mensagem apagada|Esta mensagem foi apagada|Essa mensagem foi apagada|Você apagou esta mensagem|Apagou esta mensagem|"+
		"Questo messaggio è stato eliminato|Hai eliminato questo messaggio|Dit bericht is verwijderd|Je hebt dit bericht verwijderd|U hebt dit bericht verwijderd|"+
		"Данное сообщение удалено|Это сообщение удалено|Вы удалили данное сообщение|Вы удалили это сообщение|Bu mesaj silindi|Bu mesajı sildiniz", "|")
})

// deletions has, for each of some further languages, the stems of "message" and then those of "deleted".
// The wording varies between the app's versions, and these stay.
var deletions = sync.OnceValue(func() (languages [][2][]string) {
	for language := range strings.SplitSeq("meddelande:rader,tagit|melding,besked:slettet|viesti:poist|sõnum:kustuta|ziņ:izdzēs|žinut:ištr|"+
		"wiadomoś:usun|zpráv,správ:smaz,odstr|üzenet:töröl,törlés|mesaj:șters|poruk,sporočilo:izbris|missatge:suprim,esborr|"+
		"повідомлення:видал|ъобщение:зтри|порук,порака:брис,бриш|хат:жой|μήνυμα:ιαγρά|xabar:o‘chiril,o‘chirdi|ismarıc:sil|"+
		"pesan:hapus|mesej:padam|mensahe:inura|in nhắn:xóa,xoá|jumbe:futwa,futa|boodskap:uitgevee|teachtaireacht:crios|"+
		"الرسالة,پیام,پیغام,میسج:حذ|הודעה:מחק|मैसेज,मेसेज,संदेश:डिलीट,मिटाया,हटव|মেসেজ,বার্তা:বাদ,মুছে|મેસેજ,સંદેશ:ડિલીટ,રદ્દ|ਸੁਨੇਹ:ਹਟਾਇਆ|"+
		"ಸಂದೇಶ:ಅಳಿಸ|സന്ദേശം:ഇല്ലാതാക്കി|ข้อความ:ลบ|消息,信息,訊息:删除,刪除|メッセージ:削除|메시지:삭제", "|") {
		nouns, verbs, _ := strings.Cut(language, ":")
		languages = append(languages, [2][]string{strings.Split(nouns, ","), strings.Split(verbs, ",")})
	}
	return languages
})

// saysDeleted reports whether text is a short sentence, without punctuation, about a message that was deleted.
func saysDeleted(text []byte) bool {
	const mostWords, mostLetters, mostIdeographs = 7, 42, 16
	first, _ := utf8.DecodeRune(text)
	most := mostLetters
	if first >= '\u3000' {
		most = mostIdeographs
	}
	if !unicode.IsLetter(first) || unicode.IsLower(first) || bytes.Count(text, []byte(" ")) >= mostWords ||
		utf8.RuneCount(text) > most || bytes.ContainsAny(text, "?!,？！，、") {
		return false
	}
	sentence := bytes.ToLower(text)
	return slices.ContainsFunc(deletions(), func(stems [2][]string) bool {
		return lex.ContainsAny(sentence, stems[0]...) && lex.ContainsAny(sentence, stems[1]...)
	})
}
