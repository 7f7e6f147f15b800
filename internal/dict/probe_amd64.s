//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// HASH leaves in AX the hash of the words in Y0, which it spoils. X2 and X3 hold the seeds. Two rounds of AES spread each byte over all sixteen.
#define HASH \
	VEXTRACTI128 $1, Y0, X1 \
	VPXOR        X2, X0, X0 \
	VAESENC      X3, X0, X0 \
	VAESENC      X1, X0, X0 \
	VAESENC      X2, X0, X0 \
	VAESENC      X3, X0, X0 \
	VMOVD        X0, AX

// STORE_PROBE writes the words in Y0 and their hash to the probe at DI, and prefetches its entries of the index at R8, whose mask is R9.
#define STORE_PROBE \
	VMOVDQU      Y0, (DI)           \
	HASH                            \
	MOVL         AX, probe_hash(DI) \
	ANDL         R9, AX             \
	PREFETCHT0   (R8)(AX*4)         \
	PREFETCHT0   28(R8)(AX*4)

// func vectorHashCells(probes []probe, index []uint32, cells []cell)
TEXT ·vectorHashCells(SB), NOSPLIT, $0-72
	MOVQ    probes_base+0(FP), DI
	MOVQ    index_base+24(FP), R8
	MOVQ    index_len+32(FP), R9
	DECQ    R9
	MOVQ    cells_base+48(FP), SI
	MOVQ    cells_len+56(FP), CX
	TESTQ   CX, CX
	JZ      done
	VMOVDQU ·seeds+0(SB), X2
	VMOVDQU ·seeds+16(SB), X3
	VPXOR   Y4, Y4, Y4

cell:
	VPBLENDD $0x3f, (SI), Y4, Y0 // without the count
	STORE_PROBE
	ADDQ     $const_cellSize, SI
	ADDQ     $const_cellSize, DI
	DECQ     CX
	JNZ      cell
	VZEROUPPER

done:
	RET

// func vectorLoadShort(probes []probe, index []uint32, data []byte, base int, spans []Span) int
TEXT ·vectorLoadShort(SB), NOSPLIT, $0-112
	MOVQ probes_base+0(FP), DI
	MOVQ index_base+24(FP), R8
	MOVQ index_len+32(FP), R9
	DECQ R9
	MOVQ data_base+48(FP), SI
	MOVQ data_len+56(FP), R10
	MOVQ base+72(FP), R11
	MOVQ spans_base+80(FP), R12
	MOVQ spans_len+88(FP), R13
	LEAQ ·valueMasks(SB), DX
	XORQ CX, CX
	SUBQ $const_cellSize, R10 // the last start that can be read
	JLT  done
	TESTQ R13, R13
	JZ   done
	VMOVDQU ·seeds+0(SB), X2
	VMOVDQU ·seeds+16(SB), X3

value:
	MOVL (R12)(CX*8), AX
	MOVL 4(R12)(CX*8), BX
	SUBL AX, BX
	SUBQ R11, AX
	CMPL BX, $const_inlineValue
	JHI  leave
	CMPQ AX, R10
	JHI  leave

	SHLQ    $6, BX
	VMOVDQU (SI)(AX*1), Y0
	VPAND   (DX)(BX*1), Y0, Y0
	VPOR    32(DX)(BX*1), Y0, Y0
	STORE_PROBE

	ADDQ $const_cellSize, DI
	INCQ CX
	CMPQ CX, R13
	JLT  value

leave:
	VZEROUPPER

done:
	MOVQ CX, ret+104(FP)
	RET

// func vectorGuess(ids []uint32, probes []probe, index []uint32, cells []cell)
TEXT ·vectorGuess(SB), NOSPLIT, $0-96
	MOVQ  ids_base+0(FP), DI
	MOVQ  probes_base+24(FP), SI
	MOVQ  probes_len+32(FP), R13
	MOVQ  index_base+48(FP), R8
	MOVQ  index_len+56(FP), R9
	DECQ  R9
	MOVQ  cells_base+72(FP), R10
	XORL  R11, R11
	XORQ  CX, CX
	TESTQ R13, R13
	JZ    done
	VPXOR Y1, Y1, Y1

probe:
	MOVL         probe_hash(SI), AX
	VPBROADCASTD probe_hash(SI), Y0
	MOVL         AX, BX
	ANDL         R9, BX
	VPXOR        (R8)(BX*4), Y0, Y0
	VPSRLD       $const_idBits, Y0, Y0
	VPCMPEQD     Y1, Y0, Y0
	VMOVMSKPS    Y0, DX
	ORL          $(1<<(const_guessed-1)), DX
	TZCNTL       DX, DX
	ADDL         DX, BX
	ANDL         $~const_idMask, AX
	XORL         (R8)(BX*4), AX
	CMPL         AX, $const_idMask
	CMOVLHI      R11, AX
	MOVL         AX, (DI)(CX*4)
	SHLQ         $5, AX
	PREFETCHT0   (R10)(AX*1)
	ADDQ         $const_cellSize, SI
	INCQ         CX
	CMPQ         CX, R13
	JLT          probe
	VZEROUPPER

done:
	RET

// func vectorFindKnown(ids, index []uint32, cells []cell, data, extra []byte, spans []Span) int
TEXT ·vectorFindKnown(SB), NOSPLIT, $0-152
	MOVQ     ids_base+0(FP), DI
	MOVQ     index_base+24(FP), R8
	MOVQ     index_len+32(FP), R9
	DECQ     R9
	MOVQ     cells_base+48(FP), R11
	MOVQ     data_base+72(FP), SI
	MOVQ     data_len+80(FP), R10
	SUBQ     $const_cellSize, R10 // the last start that can be read
	MOVQ     spans_base+120(FP), R12
	MOVQ     spans_len+128(FP), R13
	LEAQ     ·valueMasks(SB), DX
	VMOVDQU  ·seeds+0(SB), X2
	VMOVDQU  ·seeds+16(SB), X3
	VPCMPEQB Y5, Y5, Y5
	VPXOR    Y4, Y4, Y4
	VPBLENDD $0x3f, Y5, Y4, Y5 // all of a cell but its count
	XORQ     CX, CX
	TESTQ    R13, R13
	JZ       done
	PCALIGN  $64

value:
	MOVL    (R12)(CX*8), AX
	MOVL    4(R12)(CX*8), BX
	SUBL    AX, BX
	CMPL    BX, $const_inlineValue
	JHI     done
	CMPQ    AX, R10
	JGT     inExtra
	VMOVDQU (SI)(AX*1), Y0

loaded:
	SHLQ    $6, BX
	VPAND   (DX)(BX*1), Y0, Y0
	VPOR    32(DX)(BX*1), Y0, Y0
	VMOVDQA Y0, Y4
	HASH

entry:
	ANDL   R9, AX
	MOVL   (R8)(AX*4), BX
	ANDL   $const_idMask, BX
	MOVL   BX, (DI)(CX*4)
	SHLL   $5, BX
	VPXOR  (R11)(BX*1), Y4, Y0
	VPTEST Y5, Y0
	JNZ    differs
	INCQ   CX
	CMPQ   CX, R13
	JLT    value

done:
	VZEROUPPER
	MOVQ CX, ret+144(FP)
	RET

differs:
	INCL  AX
	TESTL BX, BX
	JNZ   entry
	JMP   done

inExtra:
	SUBQ    data_len+80(FP), AX
	JLT     done
	ADDQ    $const_cellSize, AX
	CMPQ    AX, extra_len+104(FP)
	JGT     done
	ADDQ    extra_base+96(FP), AX
	VMOVDQU -const_cellSize(AX), Y0
	JMP     loaded
