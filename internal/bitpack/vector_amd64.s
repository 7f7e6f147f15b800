//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// REDUCE folds the eight lanes of a register into its first, with X3 for scratch.
#define REDUCE(OP, Y, X) \
	VEXTRACTI128 $1, Y, X3    \
	OP           X3, X, X     \
	VPSHUFD      $0x4e, X, X3 \
	OP           X3, X, X     \
	VPSHUFD      $0xb1, X, X3 \
	OP           X3, X, X

// func vectorBounds(numbers *uint32, groups int) (least, most uint32)
TEXT ·vectorBounds(SB), NOSPLIT, $0-24
	MOVQ    numbers+0(FP), SI
	MOVQ    groups+8(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQU (SI), Y1

group:
	VPMINUD (SI), Y0, Y0
	VPMAXUD (SI), Y1, Y1
	ADDQ    $32, SI
	DECQ    CX
	JNZ     group
	REDUCE(VPMINUD, Y0, X0)
	REDUCE(VPMAXUD, Y1, X1)
	VMOVD   X0, AX
	VMOVD   X1, BX
	MOVL    AX, least+16(FP)
	MOVL    BX, most+20(FP)
	VZEROUPPER
	RET

// func vectorPack(dst *byte, numbers *uint32, pairs int, base uint32, width uint)
// It is portablePack for two numbers at a time.
TEXT ·vectorPack(SB), NOSPLIT, $0-40
	MOVQ  dst+0(FP), DI
	MOVQ  numbers+8(FP), SI
	MOVQ  pairs+16(FP), CX
	MOVL  base+24(FP), R8
	MOVQ  width+32(FP), R9
	LEAQ  (R9)(R9*1), R10
	XORQ  R11, R11 // the word
	XORQ  DX, DX   // its filled bits

pair:
	MOVL  (SI), AX
	MOVL  4(SI), BX
	SUBL  R8, AX
	SUBL  R8, BX
	SHLXQ R9, BX, BX
	ORQ   BX, AX
	SHLXQ DX, AX, AX
	ORQ   AX, R11
	MOVQ  R11, (DI)
	LEAQ  (DX)(R10*1), AX
	MOVQ  AX, DX
	ANDQ  $7, DX
	ANDQ  $~7, AX
	SHRXQ AX, R11, R11
	SHRQ  $3, AX
	ADDQ  AX, DI
	ADDQ  $8, SI
	DECQ  CX
	JNZ   pair
	RET

// START_UNPACK leaves the layout in Y1 and Y2, the mask of a number in Y3, and the offset of a group's second half in BX.
#define START_UNPACK \
	VMOVDQU      layout_bytes(AX), Y1  \
	VMOVDQU      layout_shifts(AX), Y2 \
	MOVL         $-1, AX               \
	BZHIL        DX, AX, AX            \
	VMOVD        AX, X3                \
	VPBROADCASTD X3, Y3                \
	MOVQ         DX, BX                \
	SHRQ         $1, BX

// LOAD_GROUP leaves the group at SI in Y0, and moves on.
#define LOAD_GROUP \
	VMOVDQU     (SI), X0               \
	VINSERTI128 $1, (SI)(BX*1), Y0, Y0 \
	VPSHUFB     Y1, Y0, Y0             \
	VPSRLVD     Y2, Y0, Y0             \
	VPAND       Y3, Y0, Y0             \
	ADDQ        DX, SI

// func vectorUnpack32(dst unsafe.Pointer, data *byte, groups, width int, base int64, l *layout)
TEXT ·vectorUnpack32(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         groups+16(FP), CX
	MOVQ         width+24(FP), DX
	MOVQ         base+32(FP), AX
	VMOVD        AX, X4
	VPBROADCASTD X4, Y4
	MOVQ         l+40(FP), AX
	START_UNPACK

group:
	LOAD_GROUP
	VPADDD  Y4, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	DECQ    CX
	JNZ     group
	VZEROUPPER
	RET

// func vectorUnpack64(dst unsafe.Pointer, data *byte, groups, width int, base int64, l *layout)
TEXT ·vectorUnpack64(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         groups+16(FP), CX
	MOVQ         width+24(FP), DX
	VPBROADCASTQ base+32(FP), Y4
	MOVQ         l+40(FP), AX
	START_UNPACK

group:
	LOAD_GROUP
	VEXTRACTI128 $1, Y0, X5
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X5, Y5
	VPADDQ       Y4, Y0, Y0
	VPADDQ       Y4, Y5, Y5
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y5, 32(DI)
	ADDQ         $64, DI
	DECQ         CX
	JNZ          group
	VZEROUPPER
	RET
