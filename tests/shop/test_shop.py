"""The shop's back end."""

import pytest

from companion.shop import NotFound, Shop


def test_refunds_repeat_unless_they_share_a_key_and_outlive_the_process(tmp_path):
    shop = Shop(tmp_path / "shop.db")
    shop.refund("A-1001", 100)
    shop.refund("A-1001", 100)
    assert shop.refund("A-1002", 50, key="k") == shop.refund("A-1002", 70, key="k")
    shop.close()
    reopened = Shop(tmp_path / "shop.db")
    assert [refund.cents for refund in reopened.refunds()] == [100, 100, 50]
    assert len(reopened.refunds("A-1002")) == 1


def test_bad_requests_change_nothing_and_text_stays_text():
    shop = Shop()
    with pytest.raises(NotFound):
        shop.refund("' OR 1=1 --", 100)
    with pytest.raises(ValueError, match="positive"):
        shop.refund("A-1001", 0)
    assert shop.refunds() == shop.search("%") == []
    assert [product.sku for product in shop.search("KETTLE")] == ["KETTLE"]
