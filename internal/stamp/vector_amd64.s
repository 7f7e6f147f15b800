//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// func vectorMatchAll(t *Template, clocks *int64, data *byte, texts *lex.Span, n, lastStart int) int
TEXT ·vectorMatchAll(SB), NOSPLIT, $0-56
	MOVQ    t+0(FP), AX
	MOVQ    clocks+8(FP), DI
	MOVQ    data+16(FP), SI
	MOVQ    texts+24(FP), BX
	MOVQ    n+32(FP), R8
	MOVQ    lastStart+40(FP), R9
	MOVQ    Template_length(AX), R10
	MOVQ    Template_fixedSeconds(AX), R11
	VMOVDQU Template_same(AX), Y3
	VMOVDQU Template_excess(AX), Y4
	VMOVDQU Template_wrong(AX), Y5
	VMOVDQU Template_digitWeights(AX), Y6
	VMOVDQU Template_unitWeights(AX), Y7
	XORQ    CX, CX

next:
	// Stop at a text that is too short, or too near the end.
	MOVL (BX)(CX*8), AX
	MOVL 4(BX)(CX*8), DX
	SUBL AX, DX
	CMPQ DX, R10
	JLT  done
	CMPQ AX, R9
	JGT  done

	VPXOR  (SI)(AX*1), Y3, Y0
	VPADDQ Y0, Y4, Y1
	VPOR   Y0, Y1, Y1
	VPTEST Y1, Y5
	JNZ    done

	// Weigh the digits, and add up all lanes.
	VPMADDUBSW   Y6, Y0, Y0
	VPMADDWD     Y7, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, AX
	ADDQ         R11, AX
	CMPQ         AX, $const_Day
	JGE          done

	MOVQ AX, (DI)(CX*8)
	INCQ CX
	CMPQ CX, R8
	JLT  next

done:
	VZEROUPPER
	MOVQ CX, ret+48(FP)
	RET
