"""Writes the sample files in this folder. Their content is model-made.

Needs Chromium, and: pip install python-docx openpyxl xlsxwriter xlwt odfpy reportlab
pypdf cryptography msoffcrypto-tool pillow
"""

import datetime
import os
import subprocess
import tempfile
import zipfile

import docx
import odf.opendocument
import odf.table
import odf.text
import openpyxl
import pypdf
import xlsxwriter
import xlwt
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import Image
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

PLANS = [["Plan", "Seats", "Price"], ["Free", None, 0], ["Team", 5, 9.5]]


def pdfs():
    scan = Image.new("L", (8, 8), 200)
    scan.save("scanned.pdf")

    pdf = Canvas("report.pdf", invariant=True)
    pdf.drawString(72, 760, "The heron budget is 42 € a café.")
    pdf.drawString(72, 746, "# Not a heading")
    for y, row in zip([700, 686], [["Plan", "Price"], ["Team", "9"]]):
        pdf.drawString(72, y, row[0])
        pdf.drawString(200, y, row[1])
    pdf.showPage()
    pdf.drawInlineImage(scan, 0, 0, 500, 800)
    pdf.showPage()
    fonts = {"STSong-Light": "季度报告", "HeiseiMin-W3": "こんにちは世界", "HYSMyeongJo-Medium": "안녕하세요"}
    for y, (font, text) in zip([760, 746, 732], fonts.items()):
        pdfmetrics.registerFont(cidfonts.UnicodeCIDFont(font))
        pdf.setFont(font, 12)
        pdf.drawString(72, y, text)
    pdf.save()

    pdf = Canvas("form.pdf", invariant=True)
    for y, label in [(700, "Name:"), (650, "City, below:"), (550, "Thank you.")]:
        pdf.drawString(50, y, label)
    pdf.acroForm.textfield(name="name", value="Ada", x=120, y=692, height=20)
    pdf.acroForm.textfield(name="city", value="Oslo", x=50, y=626, height=20)
    pdf.showPage()
    pdf.save()

    for name, password in [("locked.pdf", "open"), ("restricted.pdf", "")]:
        writer = pypdf.PdfWriter(clone_from="report.pdf")
        writer.encrypt(password, "owner", algorithm="AES-256")
        writer.write(name)

    page = """<meta charset=utf-8><body style="font-family: DejaVu Sans">
        <p>An office file<p>Привет, мир<p dir=rtl>שלום עולם 2024<p dir=rtl>السلام عليكم
        <div style="columns: 2; width: 20em">one<br>two<br>three<br>four</div>"""
    with tempfile.NamedTemporaryFile("w", suffix=".html") as html:
        print(page, file=html, flush=True)
        flags = ["--headless", "--no-sandbox", "--no-pdf-header-footer"]
        subprocess.run(["chromium", *flags, "--print-to-pdf=printed.pdf", html.name], check=True)


def word():
    file = docx.Document()
    file.sections[0].header.paragraphs[0].text = "Draft"
    file.add_heading("Otter plan", 1)
    paragraph = file.add_paragraph("The fee is ")
    link = file.part.relate_to("https://example.com/terms", RELATIONSHIP_TYPE.HYPERLINK, True)
    names = nsdecls("w", "r")
    for xml in [
        f'<w:del {names} w:id="1" w:author="A"><w:r><w:delText>ten</w:delText></w:r></w:del>',
        f'<w:ins {names} w:id="2" w:author="A"><w:r><w:t>twelve</w:t></w:r></w:ins>',
        f'<w:r {names}><w:footnoteReference w:id="2"/><w:t xml:space="preserve">, see </w:t></w:r>',
        f'<w:hyperlink {names} r:id="{link}"><w:r><w:t>Q&amp;A</w:t></w:r></w:hyperlink>',
    ]:
        paragraph._p.append(parse_xml(xml))
    notes = f"""<w:footnotes {names}><w:footnote w:id="2"><w:p><w:r><w:t>Before tax.</w:t></w:r></w:p>
        </w:footnote></w:footnotes>"""
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode())
    file.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    file.add_heading("步骤", 2)
    for text, style in [("Swim", "Number"), ("Fast", "Bullet 2"), ("Dive", "Number")]:
        file.add_paragraph(text, f"List {style}")
    table = file.add_table(4, 3)
    for row, values in zip(table.rows, [*PLANS, ["a|b\nc", None, "end"]]):
        for cell, value in zip(row.cells, values):
            cell.text = "" if value is None else str(value)
    table.cell(3, 0).merge(table.cell(3, 1))
    file.save("plan.docx")


def sheets():
    book = xlsxwriter.Workbook("prices.xlsx")
    sheet = book.add_worksheet("Plans")
    for index, row in enumerate(PLANS):
        sheet.write_row(index, 0, row)
    sheet.write_row(4, 0, ["Walrus", True])
    sheet.write_formula(4, 2, "=0.1+0.2", None, 0.1 + 0.2)
    sheet = book.add_worksheet("日期")
    times = {"yyyy-mm-dd": 45351, "d/m/yy h:mm": 45351.5625, "h:mm": 0.25, "[h]:mm": 1.5}
    for column, (pattern, days) in enumerate(times.items(), 1):
        sheet.write(2, column, days, book.add_format({"num_format": pattern}))
    book.add_worksheet("Spare").hide()
    book.close()

    book = openpyxl.Workbook()
    book.active.append([2, "=A1*2"])
    book.active["XFD1048576"] = "far"
    book.save("sparse.xlsx")
    with open("sparse.xlsx", "rb") as plain, open("locked.xlsx", "wb") as locked:
        OOXMLFile(plain).encrypt("open", locked)

    book = xlwt.Workbook()
    sheet = book.add_sheet("Plans")
    for index, row in enumerate(PLANS):
        for column, value in enumerate(row):
            sheet.write(index, column, value)
    date = xlwt.easyxf(num_format_str="yyyy-mm-dd")
    book.add_sheet("Даты").write(0, 0, datetime.date(2024, 2, 29), date)
    book.save("prices.xls")

    book = odf.opendocument.OpenDocumentSpreadsheet()
    sheet = odf.table.Table(name="Plans")
    for values in PLANS:
        row = odf.table.TableRow()
        for value in values:
            cell = odf.table.TableCell()
            if value is not None:
                cell = odf.table.TableCell(valuetype="string")
                cell.addElement(odf.text.P(text=str(value)))
            row.addElement(cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save("prices.ods")


def broken():
    main = '<all><Relationship Id="1" Type="officeDocument" Target="word/document.xml"/></all>'
    deep = b"<a>" * 200_000 + b"</a>" * 200_000
    for name, xml in [("bomb.docx", b" " * (257 << 20)), ("deep.docx", deep)]:
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            archive.writestr("_rels/.rels", main)
            archive.writestr("word/document.xml", xml)


os.chdir(os.path.dirname(os.path.abspath(__file__)))
pdfs()
word()
sheets()
broken()
