//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// AHEAD loads into DX the marks from an offset on, as Bitmap.Ahead does.
#define AHEAD(offset) \
	MOVQ  offset, DX \
	MOVL  offset, CX \
	SHRQ  $3, DX     \
	ANDL  $7, CX     \
	SHRXQ CX, (R8)(DX*1), DX

// NEXT moves an offset on to the next mark, as Bitmap.Next does.
#define NEXT(offset, again) \
	SUBQ   $56, offset \
again:                 \
	ADDQ   $56, offset \
	AHEAD(offset)      \
	TZCNTQ DX, DX      \
	JCS    again       \
	ADDQ   DX, offset

// func quickFrameUsual(frames []frame, data []byte, marks scan.Bitmap, lines []parse.Span, width int) int
//
// It reads no byte past a line's end. The compiler needs three times the instructions for its twin.
TEXT ·quickFrameUsual(SB), NOSPLIT, $0-112
	MOVQ  frames_base+0(FP), DI
	MOVQ  data_base+24(FP), SI
	MOVQ  marks_base+48(FP), R8
	MOVQ  lines_base+72(FP), R9
	MOVQ  width+96(FP), R10
	MOVL  $5, R11
	SHLXQ R10, R11, R11
	INCQ  R11           // the marks of a usual stamp
	ADDQ  $3, R10       // from its first bracket to the request
	XORL  R12, R12

line:
	CMPQ R12, lines_len+80(FP)
	JGE  done
	MOVQ (R9)(R12*8), R13
	MOVQ R13, frame_line(DI)
	MOVL R13, AX
	SHRQ $32, R13            // the line's end
	INCQ AX
	NEXT(AX, bracket)

	LEAQ  (AX)(R10*1), BX // the request
	CMPQ  BX, R13
	JGT   done
	AHEAD(AX)
	BZHIQ R10, DX, DX
	CMPQ  DX, R11
	JNE   done
	CMPW  -1(SI)(AX*1), $0x5b20 // ` [`
	JNE   done
	MOVL  -4(SI)(BX*1), DX
	SHRL  $8, DX
	CMPL  DX, $0x22205d         // `] "`
	JNE   done
	INCL  AX
	LEAL  -3(BX), DX
	MOVL  AX, frame_stamp(DI)
	MOVL  DX, frame_stamp+4(DI)
	MOVL  BX, frame_request(DI)
	NEXT(BX, mark)
	MOVL  BX, frame_query(DI)

closer:
	LEAQ 7(BX), AX         // after `" 200 5`
	CMPQ AX, R13
	JGT  done
	CMPB (SI)(BX*1), $0x22
	JNE  question

	// A space and three digits become numbers, which must stay below sixteen when six is added.
	MOVL  1(SI)(BX*1), AX
	XORL  $0x30303020, AX
	LEAL  0x06060600(AX), DX
	ORL   DX, AX
	TESTL $0xf0f0f0ff, AX
	JNZ   done
	CMPB  5(SI)(BX*1), $0x20
	JNE   done
	MOVL  BX, frame_request+4(DI)
	ADDL  $5, BX
	MOVL  BX, frame_statusEnd(DI)
	ADDQ  $frame__size, DI
	INCQ  R12
	JMP   line

question:
	CMPB (SI)(BX*1), $0x3f
	JNE  done
	INCQ BX
	NEXT(BX, further)
	JMP  closer

done:
	MOVQ R12, ret+104(FP)
	RET
